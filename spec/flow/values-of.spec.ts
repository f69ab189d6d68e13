import { firstValueFrom, lastValueFrom, Observable, of, toArray } from 'rxjs';
import { firstValueOf, valuesOf } from '../../src/flow/values-of.js';
import { collect, marbles } from '../support/marbles.js';

const all = (produce) => lastValueFrom(valuesOf(produce).pipe(toArray()));
const thrown = new Error('Broken');
const fail = () => {
  throw thrown;
};

describe('valuesOf', () => {
  it.each([['text'], [[1, 2]], [{ then: 'later' }], [null], [undefined]])('emits %j as one value, at once', (value) =>
    marbles(({ expectObservable }) => expectObservable(valuesOf(() => value)).toBe('(v|)', { v: value })),
  );

  it('calls the function once for each subscription, and not before', () => {
    let calls = 0;
    const count$ = valuesOf(() => ++calls);
    expect([calls, collect(count$).values, collect(count$).values]).toEqual([0, [1], [2]]);
  });

  it('fails with what the function throws', () => expect(collect(valuesOf(fail)).error).toBe(thrown));

  it.each(['-a-b|', '-a-#'])('mirrors the Observable %s', (diagram) =>
    marbles(({ cold, expectObservable }) => expectObservable(valuesOf(() => cold(diagram))).toBe(diagram)),
  );

  it('lets go of an Observable when the reader leaves', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source$ = cold('-a---b|');
      const reader = '      ^--!';
      expectObservable(
        valuesOf(() => source$),
        reader,
      ).toBe('-a');
      expectSubscriptions(source$.subscriptions).toBe(reader);
    }));

  it('keeps a teardown that throws away from the reader', () => {
    const teardown = jest.fn(fail);
    const subscription = valuesOf(() => new Observable(() => teardown)).subscribe();
    expect(() => subscription.unsubscribe()).not.toThrow();
    expect(teardown).toHaveBeenCalledTimes(1);
  });

  it('emits the array of a Promise as one value', () => expect(all(async () => [1, 2])).resolves.toEqual([[1, 2]]));

  it('emits each value of an Observable that a Promise gives', () =>
    expect(all(async () => of(1, 2))).resolves.toEqual([1, 2]));

  it('fails when a Promise rejects', () => expect(all(() => Promise.reject(thrown))).rejects.toBe(thrown));

  it('emits each value of an async iterable', () => {
    async function* count() {
      yield* [1, 2];
    }
    return expect(all(count)).resolves.toEqual([1, 2]);
  });

  it('closes an async iterable when the reader leaves', async () => {
    const yielded = [];
    await new Promise((closed) => {
      async function* count() {
        try {
          for (const value of [1, 2, 3]) yield yielded.push(value);
        } finally {
          closed();
        }
      }
      void firstValueFrom(valuesOf(count));
    });
    expect(yielded).toEqual([1]);
  });
});

describe('firstValueOf', () => {
  it('emits the first value, and lets go of the source', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const source$ = cold('--a-b|');
      const read = '        ^-!';
      const expected = '    --(a|)';
      expectObservable(firstValueOf(() => source$)).toBe(expected);
      expectSubscriptions(source$.subscriptions).toBe(read);
    }));

  it('emits undefined if there is no value', () =>
    marbles(({ cold, expectObservable }) => {
      expectObservable(firstValueOf(() => cold('--|'))).toBe('--(u|)', { u: undefined });
    }));
});
