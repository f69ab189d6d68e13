import { defer, identity, map, type Observable } from 'rxjs';
import type { RetryOptions } from '../conversation/retries.js';
import type { Call, Calls } from './calls.js';
import { neverTwice, retrying } from './retrying.js';

/**
 * The file or batch that a call answers with, after any retries. `toCall` runs on subscription, so what it throws
 * becomes the error. `creates` names what the call stores, if it must not happen twice.
 */
export function oneObject<T>(calls: Calls, options: RetryOptions, toCall: () => Call, creates?: string): Observable<T> {
  return defer(() => calls.json<T>(toCall(), 'id')).pipe(
    map(({ body }) => body),
    creates ? neverTwice(creates) : identity,
    retrying(options),
  );
}
