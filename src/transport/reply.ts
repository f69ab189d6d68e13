import { map, type MonoTypeOperatorFunction, type OperatorFunction } from 'rxjs';
import type { TransportEvent } from '../protocol/events.js';
import { fieldsOf, pick, tryParse } from '../protocol/json.js';
import type { Message } from '../protocol/messages.js';
import { lines } from '../sse/lines.js';
import { parseEvents } from '../sse/parse-events.js';
import type { Redact } from './endpoint.js';
import { httpError, type Head } from './http-error.js';
import type { ResponseLimits } from './options.js';
import { errorText, eventsOf, isUsable, limitBytes, splitResponse, type ResponsePart } from './response.js';

/** Turns a response of the Messages endpoint into a `response` event and the API's events, or into its error. */
export function readResponse(limits: ResponseLimits, redact: Redact): OperatorFunction<ResponsePart, TransportEvent> {
  return splitResponse((head, body$, output) => {
    const fail = (text: string): never => {
      throw httpError(head, redact(text));
    };

    // Some gateways ignore `stream: true`, and answer with the whole message.
    const unstreamed = (text: string): TransportEvent[] => {
      const message = tryParse(text);
      if (!Array.isArray(fieldsOf(message).content)) fail(text);
      return [{ type: 'message_start', message: message as Message }, { type: 'message_stop' }];
    };

    const event$ = isUsable(head)
      ? eventsOf(head, body$, body$.pipe(limitReply(limits), lines(limits), parseEvents(limits)), unstreamed)
      : errorText(head, body$, limits).pipe(map(fail));
    event$.subscribe(output);

    const { status, headers } = head;
    const requestId = headers['request-id'];
    const rateLimits = pick(headers, (_, name) => /^anthropic-(ratelimit|priority)-/.test(name)) as Head['headers'];
    output.next({ type: 'response', status, ...(requestId && { requestId }), rateLimits });
  });
}

/** For one body: fails when it is longer than `maxReplySize`. */
export function limitReply({ maxReplySize = 128 * 2 ** 20 }: ResponseLimits): MonoTypeOperatorFunction<Uint8Array> {
  return limitBytes('The reply', 'maxReplySize', maxReplySize);
}
