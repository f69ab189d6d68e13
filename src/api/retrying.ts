import { catchError, retry, timer, type MonoTypeOperatorFunction } from 'rxjs';
import { retryOrError, type RetryOptions } from '../conversation/retries.js';
import { amend, ClaudeError } from '../protocol/errors.js';

/** The codes and words, in each runtime, for a connection that never came about. */
const NEVER_CONNECTED = /ECONNREFUSED|Connection ?Refused|ENOTFOUND|EAI_AGAIN|CONNECT_TIMEOUT|CERT|WRONG_VERSION/i;

/** Subscribes again after a retryable failure, with the waits and limits of a run. The source starts over. */
export function retrying<T>(options: RetryOptions = {}): MonoTypeOperatorFunction<T> {
  return retry({
    delay: (thrown: unknown, number) => {
      if (!(thrown instanceof ClaudeError)) throw thrown;
      const outcome = retryOrError(thrown, { number }, options);
      if (outcome instanceof ClaudeError) throw outcome;
      return timer(outcome.delayMs);
    },
  });
}

/** Whether a failure proves that the API stored nothing: the request was turned down, or it never left. */
export function storedNothing(thrown: unknown): boolean {
  if (!(thrown instanceof ClaudeError)) return false;
  const { kind, status = 0, code, message } = thrown;
  // A connection error has a status only if a proxy refused the tunnel. Without a code, the reason follows the URL.
  if (kind === 'connection') return status > 0 || NEVER_CONNECTED.test(code ?? message.replace(/.*?: /, ''));
  return kind === 'config' || status === 529 || (status >= 300 && status < 500 && status !== 408);
}

/** For a call that stores `what`: makes a failure final if the API may have stored it all the same. */
export function neverTwice<T>(what: string): MonoTypeOperatorFunction<T> {
  return catchError((thrown: unknown) => {
    if (!(thrown instanceof ClaudeError) || storedNothing(thrown)) throw thrown;
    const message = `${thrown.message} (not retried: the ${what} may have been created)`;
    throw amend(thrown, { message, retryable: false });
  });
}
