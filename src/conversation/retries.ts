import {
  catchError,
  concat,
  defer,
  of,
  switchMap,
  tap,
  timer,
  type MonoTypeOperatorFunction,
  type Observable,
} from 'rxjs';
import { amend, ClaudeError } from '../protocol/errors.js';
import { textOf, type ClaudeEvent } from '../protocol/events.js';

/** When a failed request is sent again. */
export interface RetryOptions {
  /** Retries for each request. Default: 2. */
  readonly maxRetries?: number;
  /** The longest wait that a server may ask for; a longer one fails at once. Default: one minute. */
  readonly maxRetryDelayMs?: number;
  /** Also retry a reply that failed midway. Its text then goes out twice; the reducer shows the new attempt alone. */
  readonly restart?: boolean;
  /** The source of jitter, from 0 to 1. `() => 0` gives the plain backoff: 500 ms, 1 s, 2 s and so on to 8 s. */
  readonly random?: () => number;
}

/** Subscribes again after a failure that a retry can help, and announces each wait with a `retry` event. */
export function withRetries(options: RetryOptions): MonoTypeOperatorFunction<ClaudeEvent> {
  const { maxRetries = 2, maxRetryDelayMs = 60_000, restart, random = Math.random } = options;
  return (attempt$) => {
    const attemptFrom = (attempt: number): Observable<ClaudeEvent> =>
      defer(() => {
        let shown = false;
        return attempt$.pipe(
          tap((event) => (shown ||= event.type === 'content_block_delta' || textOf(event) !== '')),
          catchError((error: unknown) => {
            const mayRetry = attempt <= maxRetries && (restart || !shown);
            if (!mayRetry || !(error instanceof ClaudeError) || !error.retryable) throw error;
            const { retryAfterMs = 0 } = error;
            if (retryAfterMs > maxRetryDelayMs) {
              const why = `a wait of ${Math.ceil(retryAfterMs / 1000)} s is over the limit (maxRetryDelayMs: ${maxRetryDelayMs})`;
              throw amend(error, { message: `${error.message} (not retried: ${why})` });
            }
            const backoffMs = Math.min(250 * 2 ** attempt, 8000, maxRetryDelayMs) * (1 - random() / 4);
            const delayMs = Math.ceil(retryAfterMs || backoffMs);
            return concat(
              of<ClaudeEvent>({ type: 'retry', attempt, delayMs, error: error.toJSON() }),
              timer(delayMs).pipe(switchMap(() => attemptFrom(attempt + 1))),
            );
          }),
        );
      });
    return attemptFrom(1);
  };
}
