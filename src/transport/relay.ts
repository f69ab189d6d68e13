import { concatWith, defer, EMPTY, identity, filter, tap, type Observable } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent } from '../protocol/events.js';
import { nameFailures } from './exchange.js';
import { fetchParts } from './fetch.js';
import { readResponse } from './response.js';

/**
 * Reads the events that a server forwards as server-sent events, one JSON object in each `data` field. The server's
 * `error` events stay events. A failure of the relay itself, or an end in the middle of a run, is a `ClaudeError`.
 * A relative `url` is resolved against the page. Unsubscribing closes the request.
 */
export function fromRelay(url: string, init: Omit<RequestInit, 'signal'> = {}): Observable<ClaudeEvent> {
  return defer(() => {
    const target = new URL(url, globalThis.location?.href);
    let settled = false;
    return fetchParts(target.href, init).pipe(
      nameFailures(target),
      // One response carries a whole chat, and the server has applied the limits of each reply.
      readResponse({ maxEventSize: Infinity, maxReplySize: Infinity }, identity),
      // The first event describes the relay's own response.
      filter((event, at): event is typeof event & ClaudeEvent => at > 0),
      tap(({ type }: ClaudeEvent) => (settled = /^(done|error)$/.test(type) || (settled && type !== 'turn_start'))),
      concatWith(
        defer(() => {
          if (settled) return EMPTY;
          throw new ClaudeError('truncated', 'The relay closed before the run ended', { retryable: true });
        }),
      ),
    );
  });
}
