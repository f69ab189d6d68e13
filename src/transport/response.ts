import {
  map,
  mergeMap,
  onErrorResumeNext,
  race,
  reduce,
  Subject,
  type MonoTypeOperatorFunction,
  type Observable,
  type OperatorFunction,
  type Subscriber,
} from 'rxjs';
import { amend, ClaudeError, limitError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { isObject, tryParse, type Message } from '../protocol/messages.js';
import { isTooDeep, malformed } from '../protocol/well-formed.js';
import { lines } from '../sse/lines.js';
import { parseEvents } from '../sse/parse-events.js';
import { stage } from '../flow/stage.js';
import type { Redact } from './endpoint.js';
import { httpError, type Head } from './http-error.js';
import type { ResponseLimits } from './options.js';

/** A response arrives as its head, then the chunks of its body. An empty chunk, at any time, is a sign of life. */
export type ResponsePart = Head | Uint8Array;

/** The chunks of a response's body. */
export type Body = Observable<Uint8Array>;

const MAX_REPLY_SIZE = 128 * 2 ** 20;
const MAX_ERROR_SIZE = 2 ** 20;

/** Turns one HTTP response into a `response` event and the API's events, or into the error that it stands for. */
export function readResponse(limits: ResponseLimits, redact: Redact): OperatorFunction<ResponsePart, TransportEvent> {
  return splitResponse((head, body$, output) => {
    const event$ = isUsable(head) ? readReply(head, body$, limits, redact) : readRefusal(head, body$, limits, redact);
    event$.subscribe(output);
    output.next(toEvent(head));
  });
}

/** Hands the head and the body of a response to `read`, which must subscribe to the body at once. */
export function splitResponse<T>(
  read: (head: Head, body$: Body, output: Subscriber<T>) => void,
): OperatorFunction<ResponsePart, T> {
  return stage((output) => {
    const body$ = new Subject<Uint8Array>();
    return {
      next: (part) => ('status' in part ? read(part, body$, output) : body$.next(part)),
      // Once the body has a reader, that one decides what an end means.
      error: (error) => (body$.observed ? body$ : output).error(error),
      complete: () => (body$.observed ? body$ : output).complete(),
    };
  });
}

/** Whether the body can be what was asked for. */
export function isUsable({ status, headers }: Head): boolean {
  const { 'content-type': contentType = '', 'content-encoding': encoding = 'identity' } = headers;
  return status >= 200 && status < 300 && encoding === 'identity' && !contentType.includes('html');
}

/** Fails with the error that an unusable response stands for. */
export function readRefusal(head: Head, body$: Body, limits: ResponseLimits, redact: Redact): Observable<never> {
  const { maxErrorSize = MAX_ERROR_SIZE } = limits;
  const { status } = head;
  // The status says more than the fact that its explanation broke off.
  return onErrorResumeNext(body$).pipe(
    limitBytes(`The body of an HTTP ${status} response`, 'maxErrorSize', maxErrorSize, status),
    wholeText(),
    map((text) => {
      throw httpError(head, redact(text));
    }),
  );
}

/** Fails once a body is longer than `maxReplySize`. */
export function limitReply({ maxReplySize = MAX_REPLY_SIZE }: ResponseLimits): MonoTypeOperatorFunction<Uint8Array> {
  return limitBytes('The reply', 'maxReplySize', maxReplySize);
}

/** The text of a body, once it has ended. */
export function wholeText(): OperatorFunction<Uint8Array, string> {
  const decoder = new TextDecoder();
  return reduce((text, chunk) => text + decoder.decode(chunk, { stream: true }), '');
}

/** Blanks the credentials in a failure, and in an `error` event. */
export function redactErrors<T>(redact: Redact): MonoTypeOperatorFunction<T> {
  return stage((output) => ({
    next: (value) => {
      if (!isObject(value) || value.type !== 'error') return output.next(value);
      if (isTooDeep(value)) throw malformed(value);
      output.next(JSON.parse(redact(JSON.stringify(value))) as T);
    },
    error: (error: unknown) =>
      output.error(error instanceof ClaudeError ? amend(error, { message: redact(error.message) }) : error),
  }));
}

function toEvent({ status, headers }: Head): TransportEvent {
  const limits = Object.entries(headers).filter(([name]) => /^anthropic-(ratelimit|priority)-/.test(name));
  const requestId = headers['request-id'];
  return { type: 'response', status, ...(requestId && { requestId }), rateLimits: Object.fromEntries(limits) };
}

function readReply(head: Head, body$: Body, limits: ResponseLimits, redact: Redact): Observable<TransportEvent> {
  const event$ = body$.pipe(limitReply(limits), lines(limits), parseEvents(limits));
  if (head.headers['content-type']?.includes('event-stream')) return event$;
  const toEvents = (text: string): TransportEvent[] => {
    const message = tryParse(text);
    if (!isObject(message) || !Array.isArray(message.content)) throw httpError(head, redact(text));
    return [{ type: 'message_start', message: message as Message }, { type: 'message_stop' }];
  };
  // Gateways label their streams in all sorts of ways, so any other body is kept until it yields an event.
  return race(body$.pipe(wholeText(), mergeMap(toEvents)), event$);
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
