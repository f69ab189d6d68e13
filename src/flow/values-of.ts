import { defer, from, isObservable, Observable, of, switchMap, type Unsubscribable } from 'rxjs';
import { isObject } from '../protocol/messages.js';

/**
 * What a caller's function answers, be it a value, a Promise, an Observable or an async iterable. Unlike `from`, it
 * takes a string or an array as one value, and stays synchronous unless there is a Promise.
 */
export function valuesOf(produce: () => unknown): Observable<unknown> {
  return defer(() => {
    const value = produce();
    if (isObservable(value)) return shielded(value);
    if (!isObject(value)) return of(value);
    if (Symbol.asyncIterator in value) return value as unknown as AsyncIterable<unknown>;
    if (typeof value.then !== 'function') return of(value);
    return from(value as unknown as PromiseLike<unknown>).pipe(switchMap((resolved) => valuesOf(() => resolved)));
  });
}

/** Unsubscribes from a caller's Observable. */
export function release(subscription: Unsubscribable): void {
  try {
    subscription.unsubscribe();
  } catch {
    // Its outcome is settled, and an exception here would skip the teardown that lets the run go on.
  }
}

function shielded<T>(foreign$: Observable<T>): Observable<T> {
  return new Observable((subscriber) => {
    const subscription = foreign$.subscribe({
      next: (value) => subscriber.next(value),
      error: (error: unknown) => subscriber.error(error),
      complete: () => subscriber.complete(),
    });
    return () => release(subscription);
  });
}
