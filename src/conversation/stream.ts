import { concatWith, defer, of, startWith, tap, type Observable } from 'rxjs';
import type { ClaudeEvent } from '../protocol/events.js';
import type { Message, MessageRequest } from '../protocol/messages.js';
import { addUsage } from '../state/usage.js';
import type { Transport } from '../transport/options.js';
import { readReply } from './read-reply.js';
import { withRetries, type RetryOptions } from './retries.js';

/** How one reply is read. */
export interface StreamOptions extends RetryOptions {
  /** How deeply a tool's input may nest. Default: 128. */
  readonly maxInputDepth?: number;
}

/**
 * One reply, with retries: `turn_start`, the API's events, `turn_end`, `done`. No tool runs.
 * Cold: each subscription sends the request, and unsubscribing aborts it. Fails with a `ClaudeError`.
 */
export function stream(
  transport: Transport,
  request: MessageRequest,
  options: StreamOptions = {},
): Observable<ClaudeEvent> {
  return defer(() => {
    let last: Message | undefined;
    return requestReply(transport, request, 1, options).pipe(
      tap((event) => event.type === 'turn_end' && (last = event.message)),
      startWith<ClaudeEvent>({ type: 'turn_start', turn: 1, messages: request.messages }),
      concatWith(
        defer(() =>
          of<ClaudeEvent>({ type: 'done', reason: last?.stop_reason ?? null, usage: addUsage({}, last?.usage) }),
        ),
      ),
    );
  });
}

/** The events of one request up to its `turn_end`, through as many attempts as it takes. */
export function requestReply(
  transport: Transport,
  request: MessageRequest,
  turn: number,
  options: StreamOptions,
): Observable<ClaudeEvent> {
  return readReply(transport, request, turn, options.maxInputDepth).pipe(withRetries(options));
}
