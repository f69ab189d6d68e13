import { map, NEVER, of, Subject, take, tap } from 'rxjs';
import { unfold } from '../../src/flow/unfold.js';
import { collect, marbles } from '../support/marbles.js';

/** A loop whose iterations give nothing once the latest value `isLast`. */
function loop(seed, isLast, { first, next, interruption$ = NEVER }) {
  const unlessLast = (iteration) => (latest) => (isLast(latest) ? undefined : iteration(latest));
  return unfold(seed, first, unlessLast(next), interruption$.pipe(map(unlessLast)));
}

const letters = (iterations) => loop('s', (letter) => letter === 'z', iterations);
const addOne = (latest) => of(latest + 1);
const countTo = (last, iterations = {}) =>
  loop(0, (count) => count >= last, { first: addOne, next: addOne, ...iterations });

it('starts each iteration from the latest value, when the iteration before has completed', () =>
  marbles(({ cold, expectObservable }) => {
    const after = { s: '-a-b-|', b: '-c-|', c: '-(z|)' };
    const iteration = (latest) => cold(after[latest]);
    expectObservable(letters({ first: iteration, next: iteration })).toBe('-a-b--c--(z|)');
  }));

it('keeps the latest value through an iteration that emits nothing', () =>
  marbles(({ cold, expectObservable }) => {
    const next = (latest) => cold(latest === 's' ? '-(z|)' : '#');
    expectObservable(letters({ first: () => cold('--|'), next })).toBe('---(z|)');
  }));

it('lets go of the interruptions when an iteration gives nothing', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const iteration$ = cold('-a-(z|)');
    const read = '       ^--!';
    const expected = '   -a-(z|)';
    const interruption$ = cold('-');
    expectObservable(letters({ first: () => iteration$, interruption$ })).toBe(expected);
    expectSubscriptions(iteration$.subscriptions).toBe(read);
    expectSubscriptions(interruption$.subscriptions).toBe(read);
  }));

it('replaces the iteration under way with an interruption, and then goes on', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const iteration$ = cold('       -a---b|');
    const interruption$ = cold('---i', { i: (latest) => of(latest.toUpperCase()) });
    const read = '              ^--!';
    const expected = '          -a-A-(z|)';
    expectObservable(letters({ first: () => iteration$, next: () => cold('--(z|)'), interruption$ })).toBe(expected);
    expectSubscriptions(iteration$.subscriptions).toBe(read);
  }));

it('starts no iteration after an interruption that ends the loop at subscription', () => {
  const first = jest.fn(addOne);
  expect(collect(countTo(9, { first, interruption$: of(() => of(9)) }))).toEqual({ values: [9], completed: true });
  expect(first).not.toHaveBeenCalled();
});

it('ignores an interruption that the last value causes', () => {
  const interruption$ = new Subject();
  const interrupt = (count) => count === 2 && interruption$.next(() => of(99));
  expect(collect(countTo(2, { interruption$ }).pipe(tap(interrupt)))).toEqual({ values: [1, 2], completed: true });
});

it('fails when an iteration does', () =>
  marbles(({ cold, expectObservable }) => {
    expectObservable(letters({ first: () => cold('-a|'), next: () => cold('-#') })).toBe('-a-#');
  }));

it('lets go of the iteration and the interruptions when the reader leaves', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const iteration$ = cold('-a---b|');
    const reader = '     ^--!';
    const interruption$ = cold('-');
    expectObservable(letters({ first: () => iteration$, interruption$ }), reader).toBe('-a');
    expectSubscriptions(iteration$.subscriptions).toBe(reader);
    expectSubscriptions(interruption$.subscriptions).toBe(reader);
  }));

it('starts from the seed for each subscription', () => {
  const count$ = countTo(2);
  expect([collect(count$).values, collect(count$).values]).toEqual([
    [1, 2],
    [1, 2],
  ]);
});

it('plays 20,000 synchronous iterations', () => {
  const { values, completed } = collect(countTo(20_000));
  expect([values.length, values.at(-1), completed]).toEqual([20_000, 20_000, true]);
});

it('stops synchronous iterations when the reader leaves', () => {
  const next = jest.fn(addOne);
  collect(countTo(100, { next }).pipe(take(3)));
  expect(next).toHaveBeenCalledTimes(2);
});
