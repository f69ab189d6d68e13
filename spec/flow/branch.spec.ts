import { delay, map, range, switchMap, take, tap } from 'rxjs';
import { branch } from '../../src/flow/branch.js';
import { collect, marbles } from '../support/marbles.js';

const isB = (letter) => letter === 'b';
const shout = map((letter: string) => letter.toUpperCase());

it('sends only the picked values through the detour', () =>
  marbles(({ cold, expectObservable }) => {
    const source$ = cold('-a-b-c-|');
    const expected = '    -a-B-c-|';
    expectObservable(source$.pipe(branch(isB, shout))).toBe(expected);
  }));

it('lets other values pass a slow detour, and completes after it', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-b-a|');
    const read = '        ^---!';
    const expected = '    ---a--(b|)';
    expectObservable(source$.pipe(branch(isB, delay(5)))).toBe(expected);
    expectSubscriptions(source$.subscriptions).toBe(read);
  }));

it('fails at once when the source does, and drops what the detour holds', () =>
  marbles(({ cold, expectObservable }) => {
    const source$ = cold('-b-#');
    const expected = '    ---#';
    expectObservable(source$.pipe(branch(isB, delay(5)))).toBe(expected);
  }));

it('fails when the detour does, and lets go of the source', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a-b-c-|');
    const read = '        ^--!';
    const expected = '    -a-#';
    expectObservable(
      source$.pipe(
        branch(
          isB,
          switchMap(() => cold('#')),
        ),
      ),
    ).toBe(expected);
    expectSubscriptions(source$.subscriptions).toBe(read);
  }));

it('lets go of the source and the detour when the reader leaves', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-b-----a|');
    const detour$ = cold(' -x---y|');
    const reader = '      ^---!';
    const detoured = '    -^--!';
    const expected = '    --x';
    expectObservable(
      source$.pipe(
        branch(
          isB,
          switchMap(() => detour$),
        ),
      ),
      reader,
    ).toBe(expected);
    expectSubscriptions(source$.subscriptions).toBe(reader);
    expectSubscriptions(detour$.subscriptions).toBe(detoured);
  }));

it('stops a synchronous source when the reader leaves', () => {
  const read = [];
  collect(
    range(0, 100).pipe(
      tap((value) => read.push(value)),
      branch(isB, shout),
      take(2),
    ),
  );
  expect(read).toEqual([0, 1]);
});
