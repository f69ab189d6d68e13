import {
  mergeMap,
  onErrorResumeNext,
  race,
  reduce,
  Subject,
  type Observable,
  type OperatorFunction,
  type Subscriber,
} from 'rxjs';
import { limitError } from '../protocol/errors.js';
import { stage } from '../flow/stage.js';
import type { Head } from './http-error.js';
import type { ResponseLimits } from './options.js';

/** A response arrives as its head, then the chunks of its body. An empty chunk, at any time, is a sign of life. */
export type ResponsePart = Head | Uint8Array;

/** The chunks of a response's body. */
export type Body = Observable<Uint8Array>;

/** Tells the idle timeout that the request is still going out. */
export const SIGN_OF_LIFE = /* @__PURE__ */ new Uint8Array();

const MAX_ERROR_SIZE = 2 ** 20;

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
export function isUsable({ status, headers, unreadable }: Head): boolean {
  return status >= 200 && status < 300 && !unreadable && !headers['content-type']?.includes('html');
}

/** The text of an unusable response, as far as it arrives. */
export function refusalText({ status }: Head, body$: Body, limits: ResponseLimits = {}): Observable<string> {
  const { maxErrorSize = MAX_ERROR_SIZE } = limits;
  // The status says more than the fact that its explanation broke off.
  return onErrorResumeNext(body$).pipe(
    limitBytes(`The body of an HTTP ${status} response`, 'maxErrorSize', maxErrorSize, status),
    wholeText(),
  );
}

/** The text of a body, once it has ended. */
export function wholeText(): OperatorFunction<Uint8Array, string> {
  const decoder = new TextDecoder();
  return reduce((text, chunk) => text + decoder.decode(chunk, { stream: true }), '');
}

/**
 * `event$`, which reads `body$`. Servers label their streams in all sorts of ways, so a body of another type is kept
 * until it yields an event. If it yields none, `otherwise` gets its text.
 */
export function eventsOf<T>(
  head: Head,
  body$: Body,
  event$: Observable<T>,
  otherwise: (text: string) => T[],
): Observable<T> {
  if (head.headers['content-type']?.includes('event-stream')) return event$;
  return race(body$.pipe(wholeText(), mergeMap(otherwise)), event$);
}

/** Fails once a body is longer than `limit`, which `option` sets. */
export function limitBytes(what: string, option: string, limit: number, status?: number): (body$: Body) => Body {
  return stage((output) => {
    let size = 0;
    const next = (chunk: Uint8Array): void => {
      size += chunk.length;
      if (size > limit) throw limitError(what, option, limit, { status });
      output.next(chunk);
    };
    return { next };
  });
}
