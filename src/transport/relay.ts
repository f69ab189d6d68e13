import { defer, identity, skip, type Observable, type Observer } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent } from '../protocol/events.js';
import { wellFormed } from '../protocol/well-formed.js';
import { stage, type Handlers } from '../flow/stage.js';
import { fetchParts } from './fetch.js';
import { readResponse } from './response.js';

/**
 * Reads the events that a server forwards as server-sent events, one JSON object in each `data` field. The server's
 * `error` events stay events. A failure of the relay itself, a malformed event, or an end in the middle of a run
 * is a `ClaudeError`. A relative `url` is resolved against the page. Unsubscribing closes the request.
 */
export function fromRelay(url: string, init: Omit<RequestInit, 'signal'> = {}): Observable<ClaudeEvent> {
  return defer(() => fetchParts(new URL(url, globalThis.location?.href), init)).pipe(
    // One response carries a whole chat, and the server has applied the limits of each reply.
    readResponse({ maxEventSize: Infinity, maxReplySize: Infinity }, identity),
    // The first event describes the relay's own response.
    skip(1),
    stage(checkRelayed),
  );
}

function checkRelayed(output: Observer<ClaudeEvent>): Handlers<{ type: string }> {
  let settled = false;
  const next = (event: { type: string }): void => {
    if (event.type === 'turn_start') settled = false;
    if (event.type === 'done' || event.type === 'error') settled = true;
    output.next(wellFormed(event as ClaudeEvent));
  };
  const complete = (): void => {
    if (settled) output.complete();
    else output.error(new ClaudeError('truncated', 'The relay closed before the run ended', { retryable: true }));
  };
  return { next, complete };
}
