import { of, range, take, timer } from 'rxjs';
import { queueMap } from '../../src/flow/in-order.js';
import { collect, marbles } from '../support/marbles.js';

/** The first job takes time, so that all the others wait. They are synchronous. */
const slowAtFirst = (value) => (value === 0 ? timer(1) : of(value));

it('runs one job at a time by default, and completes after the last', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('ab|');
    const job$ = cold('   --x|');
    const first = '       ^--!';
    const second = '      ---^--!';
    const expected = '    --x--x|';
    expectObservable(source$.pipe(queueMap(() => job$))).toBe(expected);
    expectSubscriptions(job$.subscriptions).toBe([first, second]);
  }));

it('runs as many jobs at a time as it is allowed', () =>
  marbles(({ cold, expectObservable }) => {
    const source$ = cold('abc|');
    const expected = '    ---ab--c|';
    expectObservable(source$.pipe(queueMap((letter) => cold(`---${letter}|`), 2))).toBe(expected);
  }));

it('fails when a job does, and starts no other', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('ab----|');
    const job$ = cold('   ---#');
    const read = '        ^--!';
    expectObservable(source$.pipe(queueMap(() => job$))).toBe('---#');
    expectSubscriptions(job$.subscriptions).toBe(read);
    expectSubscriptions(source$.subscriptions).toBe(read);
  }));

it('ends the running job and drops the backlog when the reader leaves', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('ab------|');
    const job$ = cold('   -x---|');
    const reader = '      ^--!';
    expectObservable(source$.pipe(queueMap(() => job$)), reader).toBe('-x');
    expectSubscriptions(job$.subscriptions).toBe(reader);
    expectSubscriptions(source$.subscriptions).toBe(reader);
  }));

it.each([0, 1])('fails with what project throws for job %i', (broken) => {
  const thrown = new Error('Broken');
  const project = (value) => {
    if (value === broken) throw thrown;
    return slowAtFirst(value);
  };
  expect(collect(range(0, 3).pipe(queueMap(project))).error).toBe(thrown);
});

it('works off a backlog of 20,000 synchronous jobs in order', () => {
  const values = Array.from({ length: 20_000 }, (_, at) => at);
  expect(collect(range(0, 20_000).pipe(queueMap(slowAtFirst)))).toEqual({ values, completed: true });
});

it('starts no more of a synchronous backlog once the reader has left', () => {
  const project = jest.fn(slowAtFirst);
  collect(range(0, 100).pipe(queueMap(project), take(3)));
  expect(project).toHaveBeenCalledTimes(3);
});
