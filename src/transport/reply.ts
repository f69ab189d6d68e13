import { map, type MonoTypeOperatorFunction, type Observable, type OperatorFunction } from 'rxjs';
import type { TransportEvent } from '../protocol/events.js';
import { fieldsOf, pick, tryParse } from '../protocol/json.js';
import type { Message } from '../protocol/messages.js';
import { lines } from '../sse/lines.js';
import { parseEvents } from '../sse/parse-events.js';
import type { Redact } from './endpoint.js';
import { httpError, type Head } from './http-error.js';
import type { ResponseLimits } from './options.js';
import {
  eventsOf,
  isUsable,
  limitBytes,
  refusalText,
  splitResponse,
  type Body,
  type ResponsePart,
} from './response.js';

const MAX_REPLY_SIZE = 128 * 2 ** 20;

/** Turns one HTTP response into a `response` event and the API's events, or into the error that it stands for. */
export function readResponse(limits: ResponseLimits, redact: Redact): OperatorFunction<ResponsePart, TransportEvent> {
  return splitResponse((head, body$, output) => {
    const event$ = isUsable(head) ? readReply(head, body$, limits, redact) : readFailure(head, body$, limits, redact);
    event$.subscribe(output);
    output.next(toEvent(head));
  });
}

/** Fails with the error that an unusable response of the API stands for. */
export function readFailure(head: Head, body$: Body, limits: ResponseLimits, redact: Redact): Observable<never> {
  return refusalText(head, body$, limits).pipe(
    map((text) => {
      throw httpError(head, redact(text));
    }),
  );
}

/** Fails once a body is longer than `maxReplySize`. */
export function limitReply({ maxReplySize = MAX_REPLY_SIZE }: ResponseLimits): MonoTypeOperatorFunction<Uint8Array> {
  return limitBytes('The reply', 'maxReplySize', maxReplySize);
}

function toEvent({ status, headers }: Head): TransportEvent {
  const rateLimits = pick(headers, (_, name) => /^anthropic-(ratelimit|priority)-/.test(name)) as Head['headers'];
  const requestId = headers['request-id'];
  return { type: 'response', status, ...(requestId && { requestId }), rateLimits };
}

function readReply(head: Head, body$: Body, limits: ResponseLimits, redact: Redact): Observable<TransportEvent> {
  const unstreamed = (text: string): TransportEvent[] => {
    const message = tryParse(text);
    if (!Array.isArray(fieldsOf(message).content)) throw httpError(head, redact(text));
    return [{ type: 'message_start', message: message as Message }, { type: 'message_stop' }];
  };
  return eventsOf(head, body$, body$.pipe(limitReply(limits), lines(limits), parseEvents(limits)), unstreamed);
}
