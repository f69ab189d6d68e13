import { defer, filter, finalize, merge, Subject, type MonoTypeOperatorFunction } from 'rxjs';

/**
 * Sends the values that `picks` through `detour`, and the others straight on. Completes when both ways have.
 * Unlike `connect`, it stops reading a synchronous source when the reader leaves.
 */
export function branch<T>(
  picks: (value: T) => boolean,
  detour: MonoTypeOperatorFunction<T>,
): MonoTypeOperatorFunction<T> {
  return (source$) =>
    defer(() => {
      const picked$ = new Subject<T>();
      const goesStraight = (value: T): boolean => {
        if (!picks(value)) return true;
        picked$.next(value);
        return false;
      };
      const straight$ = source$.pipe(
        filter(goesStraight),
        finalize(() => picked$.complete()),
      );
      return merge(picked$.pipe(detour), straight$);
    });
}
