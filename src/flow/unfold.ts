import { BehaviorSubject, defer, map, merge, NEVER, switchMap, takeWhile, tap, type Observable } from 'rxjs';
import { inOrder } from './in-order.js';

/** One iteration of a loop. It gets the latest value, and can end the loop by returning `undefined`. */
export type Iteration<Seed, T> = (latest: Seed | T) => Observable<T> | undefined;

/**
 * A loop of Observables. It runs `first`, and then runs `next` each time that an iteration completes. An iteration that
 * `interruption$` emits replaces the one that is running. Unlike `expand`, it subscribes once for each iteration, and
 * the stack does not grow with the number of iterations.
 */
export function unfold<Seed, T>(
  seed: Seed,
  first: Iteration<Seed, T>,
  next: Iteration<Seed, T>,
  interruption$: Observable<Iteration<Seed, T>> = NEVER,
): Observable<T> {
  return defer(() => {
    let latest: Seed | T = seed;
    const due$ = new BehaviorSubject(first);
    const follow = tap<T>({ next: (value) => (latest = value), complete: () => due$.next(next) });
    return merge(interruption$, due$.pipe(inOrder())).pipe(
      map((iteration) => iteration(latest)),
      takeWhile(Boolean),
      switchMap(follow),
    );
  });
}
