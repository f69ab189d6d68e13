import { queueScheduler, range, Subject, take, tap } from 'rxjs';
import { inOrder } from '../../src/flow/in-order.js';
import { collect, marbles } from '../support/marbles.js';

/** Sends 1, and logs what a reader sees whose handler first calls `react` with the source. */
function seenWhen(react) {
  const source$ = new Subject();
  const seen = [];
  const subscription = source$.pipe(inOrder()).subscribe({
    next: (value) => {
      react(source$, value, subscription);
      seen.push(value);
    },
    error: (error) => seen.push(error),
    complete: () => seen.push('complete'),
  });
  source$.next(1);
  return seen;
}

it.each(['-a-(bc)-|', '-a-#', '-a-', '|'])('passes on %s with no delay', (diagram) =>
  marbles(({ cold, expectObservable }) => expectObservable(cold(diagram).pipe(inOrder())).toBe(diagram)),
);

it('delivers the values that a handler causes after it has returned, the oldest first', () => {
  const caused = { 1: [2, 3], 2: [4] };
  expect(seenWhen((source$, value) => caused[value]?.forEach((each) => source$.next(each)))).toEqual([1, 2, 3, 4]);
});

it('holds back a completion that a handler causes', () =>
  expect(seenWhen((source$) => source$.complete())).toEqual([1, 'complete']));

it('holds back an error that a handler causes', () =>
  expect(seenWhen((source$) => source$.error('failure'))).toEqual([1, 'failure']));

it('drops what it holds when the reader leaves', () => {
  const seen = seenWhen((source$, _, subscription) => {
    source$.next(2);
    subscription.unsubscribe();
  });
  expect(seen).toEqual([1]);
});

it('delivers a chain of 100,000 values that each cause the next', () =>
  expect(seenWhen((source$, value) => value < 100_000 && source$.next(value + 1))).toHaveLength(100_000));

it('does not wait for a task of the queueScheduler to end', () => {
  let seen;
  queueScheduler.schedule(() => (seen = [...seenWhen(() => undefined)]));
  expect(seen).toEqual([1]);
});

it('lets go of the source when the reader leaves', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a---b|');
    const reader = '      ^--!';
    const expected = '    -a';
    expectObservable(source$.pipe(inOrder()), reader).toBe(expected);
    expectSubscriptions(source$.subscriptions).toBe(reader);
  }));

it('stops a synchronous source when the reader leaves', () => {
  const read = [];
  collect(
    range(0, 100).pipe(
      tap((value) => read.push(value)),
      inOrder(),
      take(2),
    ),
  );
  expect(read).toEqual([0, 1]);
});
