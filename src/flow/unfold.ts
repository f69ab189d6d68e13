import { BehaviorSubject, defer, filter, merge, switchMap, takeWhile, tap, type Observable } from 'rxjs';
import { inOrder } from './in-order.js';

/** One stretch of a loop, which starts from the latest value of the stretch before. */
export type Round<Seed, T> = (latest: Seed | T) => Observable<T>;

/** What a loop does. */
export interface Rounds<Seed, T> {
  readonly first: Round<Seed, T>;
  /** Follows each round that completes. */
  readonly next: Round<Seed, T>;
  /** Each of these takes the place of the round under way. */
  readonly interruption$: Observable<Round<Seed, T>>;
  readonly isLast: (value: Seed | T) => boolean;
}

/** A loop of Observables. Unlike `expand`, it subscribes once a round, and no number of rounds deepens the stack. */
export function unfold<Seed, T>(seed: Seed, { first, next, interruption$, isLast }: Rounds<Seed, T>): Observable<T> {
  return defer(() => {
    let latest: Seed | T = seed;
    const goesOn = (value: T): boolean => {
      latest = value;
      return !isLast(value);
    };
    const due$ = new BehaviorSubject(first);
    const play = (round: Round<Seed, T>): Observable<T> => round(latest).pipe(tap({ complete: () => due$.next(next) }));
    return merge(interruption$, due$.pipe(inOrder())).pipe(
      filter(() => !isLast(latest)),
      switchMap(play),
      takeWhile(goesOn, true),
    );
  });
}
