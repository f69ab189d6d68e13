import { defer, map, type Observable, type Observer } from 'rxjs';
import { ownFacts } from '../protocol/api-facts.js';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent } from '../protocol/events.js';
import { tryParse } from '../protocol/json.js';
import { wellFormed } from '../protocol/well-formed.js';
import { stage, type Handlers } from '../flow/stage.js';
import { lines } from '../sse/lines.js';
import { parseEvents } from '../sse/parse-events.js';
import { fetchParts } from './fetch-parts.js';
import { statusError, type Head } from './http-error.js';
import { eventsOf, isUsable, refusalText, splitResponse, type Body } from './response.js';

/**
 * Reads the events that a server forwards as server-sent events, one JSON object in each `data` field. The server's
 * `error` events stay events. A failure of the relay itself, a malformed event, or an end in the middle of a run
 * is a `ClaudeError`. A relative `url` is resolved against the page. Unsubscribing closes the request.
 */
export function fromRelay(url: string, init: Omit<RequestInit, 'signal'> = {}): Observable<ClaudeEvent> {
  return defer(() => fetchParts(new URL(url, globalThis.location?.href), init)).pipe(
    splitResponse<ClaudeEvent>((head, body$, output) => readRelayed(head, body$).subscribe(output)),
    stage(checkRelayed),
  );
}

function readRelayed(head: Head, body$: Body): Observable<ClaudeEvent> {
  const refuse = (text: string): never => {
    throw statusError(head, text, ownFacts(tryParse(text)));
  };
  if (!isUsable(head)) return refusalText(head, body$).pipe(map(refuse));
  // One response carries a whole chat, and the server has applied the limits of each reply.
  const unlimited = { maxEventSize: Infinity };
  return eventsOf(head, body$, body$.pipe(lines(unlimited), parseEvents<ClaudeEvent>(unlimited)), refuse);
}

function checkRelayed(output: Observer<ClaudeEvent>): Handlers<ClaudeEvent> {
  let settled = false;
  const next = (event: ClaudeEvent): void => {
    if (event.type === 'turn_start') settled = false;
    if (event.type === 'done' || event.type === 'error') settled = true;
    output.next(wellFormed(event));
  };
  const complete = (): void => {
    if (settled) output.complete();
    else output.error(new ClaudeError('truncated', 'The relay closed before the run ended', { retryable: true }));
  };
  return { next, complete };
}
