import { defer, first, from, isObservable, of, switchMap, type Observable } from 'rxjs';
import { isObject } from '../protocol/json.js';
import { stage } from './stage.js';

/**
 * Calls `produce` and emits its result, which may be a value, a Promise, an Observable or an async iterable. Unlike
 * `from`, it treats a string or an array as one value. A plain value or a synchronous Observable stays synchronous.
 */
export function valuesOf(produce: () => unknown): Observable<unknown> {
  return defer(() => {
    const value = produce();
    // `stage` catches an exception from the teardown of the caller's Observable, so that it cannot break the run.
    if (isObservable(value)) return value.pipe(stage((output) => ({ next: (each) => output.next(each) })));
    if (!isObject(value)) return of(value);
    if (Symbol.asyncIterator in value) return value as unknown as AsyncIterable<unknown>;
    if (typeof value.then !== 'function') return of(value);
    return from(value as unknown as PromiseLike<unknown>).pipe(switchMap((resolved) => valuesOf(() => resolved)));
  });
}

/** The first value of `valuesOf(produce)`, or `undefined` if there is none. */
export function firstValueOf(produce: () => unknown): Observable<unknown> {
  return valuesOf(produce).pipe(first(null, undefined));
}
