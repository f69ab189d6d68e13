import { defer, first, from, isObservable, of, switchMap, type Observable } from 'rxjs';
import { isObject } from '../protocol/json.js';
import { stage } from './stage.js';

/**
 * What a caller's function answers, be it a value, a Promise, an Observable or an async iterable. Unlike `from`, it
 * takes a string or an array as one value, and stays synchronous unless there is a Promise.
 */
export function valuesOf(produce: () => unknown): Observable<unknown> {
  return defer(() => {
    const value = produce();
    // A stage keeps a teardown that throws away from the run.
    if (isObservable(value)) return value.pipe(stage((output) => ({ next: (each) => output.next(each) })));
    if (!isObject(value)) return of(value);
    if (Symbol.asyncIterator in value) return value as unknown as AsyncIterable<unknown>;
    if (typeof value.then !== 'function') return of(value);
    return from(value as unknown as PromiseLike<unknown>).pipe(switchMap((resolved) => valuesOf(() => resolved)));
  });
}

/** The first of those values, or `undefined` if there is none. */
export function firstValueOf(produce: () => unknown): Observable<unknown> {
  return valuesOf(produce).pipe(first(null, undefined));
}
