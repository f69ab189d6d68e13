import { mergeMap, onErrorResumeNext, pipe, race, reduce, Subject, type Observable, type OperatorFunction } from 'rxjs';
import { amend, limitError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { isObject, tryParse, type Message } from '../protocol/messages.js';
import { lines } from '../sse/lines.js';
import { parseEvents } from '../sse/parse-events.js';
import { stage } from '../flow/stage.js';
import { httpError, type Head } from './http-error.js';
import type { ResponseLimits } from './options.js';

/** A response arrives as its head, then the chunks of its body. */
export type ResponsePart = Head | Uint8Array;

type Body = Observable<Uint8Array>;
type Redact = (text: string) => string;

const MAX_REPLY_SIZE = 128 * 2 ** 20;
const MAX_ERROR_SIZE = 2 ** 20;

/** Turns one HTTP response into a `response` event and the API's events, or into the error that it stands for. */
export function readResponse(limits: ResponseLimits, redact: Redact): OperatorFunction<ResponsePart, TransportEvent> {
  return stage((output) => {
    const body$ = new Subject<Uint8Array>();
    const begin = (head: Head): void => {
      readBody(head, body$, limits, redact).subscribe(output);
      output.next(toEvent(head));
    };
    return {
      next: (part) => ('status' in part ? begin(part) : body$.next(part)),
      // Once the body has a reader, that one decides what an end means.
      error: (error) => (body$.observed ? body$ : output).error(error),
      complete: () => (body$.observed ? body$ : output).complete(),
    };
  });
}

function toEvent({ status, headers }: Head): TransportEvent {
  const limits = Object.entries(headers).filter(([name]) => /^anthropic-(ratelimit|priority)-/.test(name));
  const requestId = headers['request-id'];
  return { type: 'response', status, ...(requestId && { requestId }), rateLimits: Object.fromEntries(limits) };
}

function mayHoldReply({ status, headers }: Head): boolean {
  const { 'content-type': contentType = '', 'content-encoding': encoding = 'identity' } = headers;
  return status >= 200 && status < 300 && encoding === 'identity' && !contentType.includes('html');
}

function readBody(head: Head, body$: Body, limits: ResponseLimits, redact: Redact): Observable<TransportEvent> {
  const { maxReplySize = MAX_REPLY_SIZE, maxErrorSize = MAX_ERROR_SIZE } = limits;
  const { status, headers } = head;
  if (!mayHoldReply(head)) {
    const limitExplanation = limitBytes(`The body of an HTTP ${status} response`, 'maxErrorSize', maxErrorSize, status);
    // The status says more than the fact that its explanation broke off.
    return onErrorResumeNext(body$).pipe(limitExplanation, readWhole(head, redact));
  }
  const event$ = body$.pipe(limitBytes('The reply', 'maxReplySize', maxReplySize), lines(limits), parseEvents(limits));
  if (headers['content-type']?.includes('event-stream')) return event$;
  // Gateways label their streams in all sorts of ways, so any other body is kept until it yields an event.
  return race(body$.pipe(readWhole(head, redact)), event$);
}

/** Reads a body that is no event stream: one whole message, or else the explanation of a failure. */
function readWhole(head: Head, redact: Redact): OperatorFunction<Uint8Array, TransportEvent> {
  const decoder = new TextDecoder();
  return pipe(
    reduce((text, chunk) => text + decoder.decode(chunk, { stream: true }), ''),
    mergeMap((text): TransportEvent[] => {
      const message = tryParse(text);
      const isReply = mayHoldReply(head) && isObject(message) && Array.isArray(message.content);
      if (!isReply) throw httpError(head, redact(text));
      return [{ type: 'message_start', message: message as Message }, { type: 'message_stop' }];
    }),
  );
}

function limitBytes(what: string, option: string, limit: number, status?: number): (body$: Body) => Body {
  return stage((output) => {
    let size = 0;
    const next = (chunk: Uint8Array): void => {
      size += chunk.length;
      if (size > limit) throw amend(limitError(what, option, limit), { status });
      output.next(chunk);
    };
    return { next };
  });
}
