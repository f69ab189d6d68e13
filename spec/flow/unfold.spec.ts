import { NEVER, of, Subject, take, tap } from 'rxjs';
import { unfold } from '../../src/flow/unfold.js';
import { collect, marbles } from '../support/marbles.js';

const letters = (rounds) => unfold('s', { interruption$: NEVER, isLast: (letter) => letter === 'z', ...rounds });
const addOne = (latest) => of(latest + 1);
const countTo = (last, rounds = {}) =>
  unfold(0, { first: addOne, next: addOne, interruption$: NEVER, isLast: (count) => count >= last, ...rounds });

it('starts each round from the latest value, when the round before has completed', () =>
  marbles(({ cold, expectObservable }) => {
    const after = { s: '-a-b-|', b: '-c-|', c: '-z' };
    const round = (latest) => cold(after[latest]);
    expectObservable(letters({ first: round, next: round })).toBe('-a-b--c--(z|)');
  }));

it('keeps the latest value through a round that emits nothing', () =>
  marbles(({ cold, expectObservable }) => {
    const next = (latest) => cold(latest === 's' ? '-z' : '#');
    expectObservable(letters({ first: () => cold('--|'), next })).toBe('---(z|)');
  }));

it('lets go of the round and the interruptions at the last value', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const round$ = cold('-a-z-b|');
    const read = '       ^--!';
    const expected = '   -a-(z|)';
    const interruption$ = cold('-');
    expectObservable(letters({ first: () => round$, interruption$ })).toBe(expected);
    expectSubscriptions(round$.subscriptions).toBe(read);
    expectSubscriptions(interruption$.subscriptions).toBe(read);
  }));

it('replaces the round under way with an interruption, and then goes on', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const round$ = cold('       -a---b|');
    const interruption$ = cold('---i', { i: (latest) => of(latest.toUpperCase()) });
    const read = '              ^--!';
    const expected = '          -a-A-(z|)';
    expectObservable(letters({ first: () => round$, next: () => cold('--z'), interruption$ })).toBe(expected);
    expectSubscriptions(round$.subscriptions).toBe(read);
  }));

it('starts no round after an interruption that ends the loop at subscription', () => {
  const first = jest.fn(addOne);
  expect(collect(countTo(9, { first, interruption$: of(() => of(9)) }))).toEqual({ values: [9], completed: true });
  expect(first).not.toHaveBeenCalled();
});

it('ignores an interruption that the last value causes', () => {
  const interruption$ = new Subject();
  const interrupt = (count) => count === 2 && interruption$.next(() => of(99));
  expect(collect(countTo(2, { interruption$ }).pipe(tap(interrupt)))).toEqual({ values: [1, 2], completed: true });
});

it('fails when a round does', () =>
  marbles(({ cold, expectObservable }) => {
    expectObservable(letters({ first: () => cold('-a|'), next: () => cold('-#') })).toBe('-a-#');
  }));

it('lets go of the round and the interruptions when the reader leaves', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const round$ = cold('-a---b|');
    const reader = '     ^--!';
    const interruption$ = cold('-');
    expectObservable(letters({ first: () => round$, interruption$ }), reader).toBe('-a');
    expectSubscriptions(round$.subscriptions).toBe(reader);
    expectSubscriptions(interruption$.subscriptions).toBe(reader);
  }));

it('starts from the seed for each subscription', () => {
  const count$ = countTo(2);
  expect([collect(count$).values, collect(count$).values]).toEqual([
    [1, 2],
    [1, 2],
  ]);
});

it('plays 20,000 synchronous rounds', () => {
  const { values, completed } = collect(countTo(20_000));
  expect([values.length, values.at(-1), completed]).toEqual([20_000, 20_000, true]);
});

it('stops synchronous rounds when the reader leaves', () => {
  const next = jest.fn(addOne);
  collect(countTo(100, { next }).pipe(take(3)));
  expect(next).toHaveBeenCalledTimes(2);
});
