import { Subject, type MonoTypeOperatorFunction } from 'rxjs';
import { stage } from './stage.js';

/**
 * Sends the values that `picks` through `detour`, and the others straight on. Completes when both ways have.
 * Unlike `connect`, it stops reading a synchronous source when the reader leaves.
 */
export function branch<T>(
  picks: (value: T) => boolean,
  detour: MonoTypeOperatorFunction<T>,
): MonoTypeOperatorFunction<T> {
  return stage((output) => {
    const picked$ = new Subject<T>();
    picked$.pipe(detour).subscribe(output);
    return { next: (value) => (picks(value) ? picked$ : output).next(value), complete: () => picked$.complete() };
  });
}
