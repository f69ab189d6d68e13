import {
  catchError,
  concat,
  connect,
  defer,
  EMPTY,
  ignoreElements,
  of,
  switchMap,
  take,
  tap,
  type MonoTypeOperatorFunction,
  type Observable,
  type OperatorFunction,
} from 'rxjs';
import { amend, ClaudeError, limitError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { isObject, tryParse, type Message } from '../protocol/messages.js';
import { lines } from '../sse/lines.js';
import { parseEvents } from '../sse/parse-events.js';
import { httpError, type Head } from './http-error.js';
import type { ResponseLimits } from './options.js';

/** A response arrives as its head, then the chunks of its body. */
export type ResponsePart = Head | Uint8Array;

type Redact = (text: string) => string;

/** Turns one HTTP response into a `response` event and the API's events, or into the error that it stands for. */
export function readResponse(limits: ResponseLimits, redact: Redact): OperatorFunction<ResponsePart, TransportEvent> {
  return connect((part$) =>
    (part$ as Observable<Head>).pipe(
      take(1),
      // Subscribed while the head is being delivered, so this `part$` holds only what follows it.
      switchMap((head) => concat(of(toEvent(head)), readBody(head, part$ as Observable<Uint8Array>, limits, redact))),
    ),
  );
}

function toEvent({ status, headers }: Head): TransportEvent {
  const limits = Object.entries(headers).filter(([name]) => /^anthropic-(ratelimit|priority)-/.test(name));
  const requestId = headers['request-id'];
  return { type: 'response', status, ...(requestId && { requestId }), rateLimits: Object.fromEntries(limits) };
}

function readBody(
  head: Head,
  chunk$: Observable<Uint8Array>,
  limits: ResponseLimits,
  redact: Redact,
): Observable<TransportEvent> {
  const { status, headers } = head;
  const { maxReplySize = 128 * 2 ** 20, maxErrorSize = 2 ** 20 } = limits;
  const { 'content-type': contentType = '', 'content-encoding': encoding = 'identity' } = headers;
  const readable = encoding === 'identity' && status >= 200 && status < 300 && !contentType.includes('html');

  // A body is kept only until it proves to be an event stream: gateways label their streams in all sorts of ways.
  const decoder = new TextDecoder();
  let kept: string | undefined = readable && contentType.includes('event-stream') ? undefined : '';
  const kept$ = chunk$.pipe(tap((chunk) => kept !== undefined && (kept += decoder.decode(chunk, { stream: true }))));

  const event$ = readable
    ? kept$.pipe(
        limitBytes('The reply', 'maxReplySize', maxReplySize),
        lines(limits),
        parseEvents(limits),
        tap(() => (kept = undefined)),
      )
    : kept$.pipe(
        limitBytes(`The body of an HTTP ${status} response`, 'maxErrorSize', maxErrorSize),
        ignoreElements(),
        catchError((error: ClaudeError) => {
          if (error.kind === 'limit') throw amend(error, { status });
          // The status says more than the fact that its explanation broke off.
          return EMPTY;
        }),
      );

  const whole$ = defer(() => {
    if (kept === undefined) return EMPTY;
    const message = tryParse(kept);
    if (!readable || !isObject(message) || !Array.isArray(message.content)) throw httpError(head, redact(kept));
    return of<TransportEvent[]>({ type: 'message_start', message: message as Message }, { type: 'message_stop' });
  });
  return concat(event$, whole$);
}

function limitBytes(what: string, option: string, limit: number): MonoTypeOperatorFunction<Uint8Array> {
  let size = 0;
  return tap(({ length }) => {
    if ((size += length) > limit) throw limitError(what, option, limit);
  });
}
