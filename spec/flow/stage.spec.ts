import { Observable, range, take, tap } from 'rxjs';
import { stage } from '../../src/flow/stage.js';
import { collect, marbles } from '../support/marbles.js';

const passing = (handlersFor = () => ({})) =>
  stage((output) => ({ next: (value) => output.next(value), ...handlersFor(output) }));

it.each(['-a-b-|', '-a-#', '-a-', '|'])('passes on %s when it has no handler for an end', (diagram) =>
  marbles(({ cold, expectObservable }) => expectObservable(cold(diagram).pipe(passing())).toBe(diagram)),
);

it('leaves completion to its handler', () =>
  marbles(({ cold, expectObservable }) => {
    const source$ = cold('-a-|');
    const expected = '    -a-z';
    expectObservable(source$.pipe(passing((output) => ({ complete: () => output.next('z') })))).toBe(expected);
  }));

it('leaves an error to its handler', () =>
  marbles(({ cold, expectObservable }) => {
    const source$ = cold('-a-#');
    const expected = '    -a-|';
    expectObservable(source$.pipe(passing((output) => ({ error: () => output.complete() })))).toBe(expected);
  }));

it('fails with what next throws, and lets go of the source', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a-b|');
    const read = '        ^!';
    const expected = '    -#';
    const thrown = new Error('Broken');
    const next = () => {
      throw thrown;
    };
    expectObservable(source$.pipe(stage(() => ({ next })))).toBe(expected, undefined, thrown);
    expectSubscriptions(source$.subscriptions).toBe(read);
  }));

it('has separate state for each subscription', () =>
  marbles(({ cold, expectObservable }) => {
    const numbered = stage((output) => {
      let count = 0;
      return { next: () => output.next(`${++count}`) };
    });
    const numbered$ = cold('-a-b|').pipe(numbered);
    expectObservable(numbered$, '^').toBe('  -1-2|');
    expectObservable(numbered$, '--^').toBe('---1-2|');
  }));

it('lets go of the source when the reader leaves', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a---b|');
    const reader = '      ^--!';
    const expected = '    -a';
    expectObservable(source$.pipe(passing()), reader).toBe(expected);
    expectSubscriptions(source$.subscriptions).toBe(reader);
  }));

it('stops a synchronous source when the reader leaves', () => {
  const read = [];
  collect(
    range(0, 100).pipe(
      tap((value) => read.push(value)),
      passing(),
      take(2),
    ),
  );
  expect(read).toEqual([0, 1]);
});

it('keeps a teardown that throws away from the reader', () => {
  const teardown = jest.fn(() => {
    throw new Error('Broken');
  });
  const subscription = new Observable(() => teardown).pipe(passing()).subscribe();
  expect(() => subscription.unsubscribe()).not.toThrow();
  expect(teardown).toHaveBeenCalledTimes(1);
});
