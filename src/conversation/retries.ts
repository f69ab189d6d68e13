import { amend, type ClaudeError } from '../protocol/errors.js';
import type { EventOf } from '../protocol/events.js';

/** When a failed request is sent again. */
export interface RetryOptions {
  /** Retries for each request. Default: 2. */
  readonly maxRetries?: number | undefined;
  /** The longest wait that a server may ask for; a longer one fails at once. Default: one minute. */
  readonly maxRetryDelayMs?: number | undefined;
  /**
   * Also retry a reply that failed midway. Its text is then emitted twice, but the state shows only the new attempt.
   */
  readonly restart?: boolean | undefined;
  /** The source of jitter, from 0 to 1. `() => 0` gives the plain backoff: 500 ms, 1 s, 2 s and so on to 8 s. */
  readonly random?: (() => number) | undefined;
}

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 8000;

/** The `retry` event that follows a failed attempt, or else the error that ends the run. */
export function retryOrError(
  error: ClaudeError,
  { number, shown }: { readonly number: number; readonly shown?: boolean },
  { maxRetries = 2, maxRetryDelayMs = 60_000, restart, random = Math.random }: RetryOptions,
): EventOf<'retry'> | ClaudeError {
  const mayRetry = error.retryable && number <= maxRetries && (restart || !shown);
  if (!mayRetry) return error;
  const { retryAfterMs = 0 } = error;
  if (retryAfterMs > maxRetryDelayMs) {
    const why = `a wait of ${Math.ceil(retryAfterMs / 1000)} s is over the limit (maxRetryDelayMs: ${maxRetryDelayMs})`;
    return amend(error, { message: `${error.message} (not retried: ${why})` });
  }
  const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** (number - 1), LONGEST_BACKOFF_MS, maxRetryDelayMs);
  const jitter = 1 - random() / 4;
  const delayMs = Math.ceil(retryAfterMs || backoffMs * jitter);
  return { type: 'retry', attempt: number, delayMs, error: error.toJSON() };
}
