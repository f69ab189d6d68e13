import { Subject, type MonoTypeOperatorFunction } from 'rxjs';
import { stage } from './stage.js';

/**
 * Sends each value for which `picks` is true through `detour`, and emits the other values directly. Completes when both
 * the source and the detour have completed. Unlike `connect`, it stops reading a synchronous source when the subscriber
 * unsubscribes.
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
