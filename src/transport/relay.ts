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
import { errorText, eventsOf, isUsable, splitResponse, type Body } from './response.js';

/**
 * Reads the events that a server forwards as server-sent events, one JSON object in each `data` field. An `error` event
 * that it forwards is emitted like any other event. The Observable fails with a `ClaudeError` if the relay itself fails,
 * sends a malformed event, or closes in the middle of a run.
 * A relative `url` is resolved against the page. Unsubscribing closes the request.
 */
export function fromRelay(url: string, init: Omit<RequestInit, 'signal'> = {}): Observable<ClaudeEvent> {
  return defer(() => fetchParts(new URL(url, globalThis.location?.href), init)).pipe(
    splitResponse<ClaudeEvent>((head, body$, output) => readRelayed(head, body$).subscribe(output)),
    stage(checkRelayed),
  );
}

function readRelayed(head: Head, body$: Body): Observable<ClaudeEvent> {
  const fail = (text: string): never => {
    throw statusError(head, text, ownFacts(tryParse(text)));
  };
  if (!isUsable(head)) return errorText(head, body$).pipe(map(fail));
  // One response carries a whole chat, and the server has already applied the size limits to each reply.
  const unlimited = { maxEventSize: Infinity };
  return eventsOf(head, body$, body$.pipe(lines(unlimited), parseEvents<ClaudeEvent>(unlimited)), fail);
}

function checkRelayed(output: Observer<ClaudeEvent>): Handlers<ClaudeEvent> {
  let runHasEnded = false;
  const next = (event: ClaudeEvent): void => {
    if (event.type === 'turn_start') runHasEnded = false;
    if (event.type === 'done' || event.type === 'error') runHasEnded = true;
    output.next(wellFormed(event));
  };
  const complete = (): void => {
    if (runHasEnded) output.complete();
    else output.error(new ClaudeError('truncated', 'The relay closed before the run ended', { retryable: true }));
  };
  return { next, complete };
}
