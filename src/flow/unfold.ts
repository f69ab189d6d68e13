import { BehaviorSubject, defer, map, merge, NEVER, switchMap, takeWhile, tap, type Observable } from 'rxjs';
import { inOrder } from './in-order.js';

/** One iteration of a loop. It starts from the latest value, and ends the loop by giving no Observable. */
export type Iteration<Seed, T> = (latest: Seed | T) => Observable<T> | undefined;

/**
 * A loop of Observables: `first`, and then `next` each time that an iteration completes. Each value of
 * `interruption$` takes the place of the iteration under way. Unlike `expand`, it subscribes once for each iteration,
 * and no number of iterations deepens the stack.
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
