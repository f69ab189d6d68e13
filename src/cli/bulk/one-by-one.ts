import { defer, map, of, repeat, switchMap, takeWhile, type Observable } from 'rxjs';

/**
 * `concatMap` over an iterator, but it asks for the next item only when the work on the last one has completed.
 * `from` would read them all into memory. Several subscriptions share out the items.
 */
export function oneByOne<Item, Out>(
  items: AsyncIterator<Item>,
  work: (item: Item) => Observable<Out>,
): Observable<Out> {
  return defer(() => items.next()).pipe(
    switchMap((next) => (next.done ? of(undefined) : work(next.value).pipe(map((out) => ({ out }))))),
    repeat(),
    takeWhile((boxed) => boxed !== undefined),
    map(({ out }) => out),
  );
}
