import {
  catchError,
  defer,
  identity,
  map,
  switchMap,
  throwError,
  timeout,
  type MonoTypeOperatorFunction,
  type Observable,
  type OperatorFunction,
} from 'rxjs';
import { stage } from '../flow/stage.js';
import { amend, ClaudeError, messageOf } from '../protocol/errors.js';
import { firstValueOf } from '../flow/values-of.js';
import { isObject, isString } from '../protocol/json.js';
import { isTooDeep, malformed } from '../protocol/well-formed.js';
import { toEndpoint, type Endpoint, type Redact } from './endpoint.js';
import type { Transport, TransportOptions } from './options.js';
import { readResponse } from './reply.js';
import type { ResponsePart } from './response.js';

/** A request as it goes out. */
export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly headers: Endpoint['headers'];
  /** JSON, or a form whose one field is `file`. */
  readonly body?: string | FormData;
}

/** Emits the response's head, then its bytes, or fails with a `ClaudeError`. Unsubscribing aborts. */
export type Send = (url: URL, request: HttpRequest) => Observable<ResponsePart>;

/** One attempt at the endpoint at `path`, which follows `/v1/`. `send` makes the request, and `read` reads the response. */
export type Exchange = <T>(
  path: string,
  send: (url: URL, headers: Endpoint['headers']) => Observable<ResponsePart>,
  read: (redact: Redact) => OperatorFunction<ResponsePart, T>,
) => Observable<T>;

const IDLE_TIMEOUT_MS = 300_000;
/** The longest wait that a timer can hold; a longer one would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Everything in a transport that does not depend on the HTTP library. */
export function transportOver(send: Send, options: TransportOptions): Transport {
  const exchange = exchangeWith(options);
  return (request) =>
    exchange(
      'messages',
      (url, headers) => send(url, { method: 'POST', headers, body: serialize({ ...request, stream: true }) }),
      (redact) => readResponse(options, redact),
    );
}

/** What all calls share: the URL, the credentials, the idle timeout, and errors that quote no secret. */
export function exchangeWith(options: TransportOptions): Exchange {
  const { authToken, idleTimeoutMs = IDLE_TIMEOUT_MS } = options;
  const asked = typeof authToken === 'function';
  const fixed = toEndpoint(options, asked ? undefined : authToken);
  return (path, send, read) => {
    const attempt = ({ urlOf, headers, redact }: Endpoint): ReturnType<ReturnType<typeof read>> => {
      const url = urlOf(path);
      return defer(() => send(url, headers)).pipe(
        limitSilence(url.host, idleTimeoutMs),
        read(redact),
        redactErrors(redact),
      );
    };
    if (!asked) return attempt(fixed);
    return tokenOf(authToken).pipe(
      limitSilence('authToken', idleTimeoutMs),
      redactErrors(fixed.redact),
      switchMap((token) => attempt(toEndpoint(options, token))),
    );
  };
}

function tokenOf(authToken: () => unknown): Observable<string> {
  return firstValueOf(authToken).pipe(
    map((token) => {
      if (isString(token) && token.trim()) return token;
      throw new Error('it gave no token as a string');
    }),
    catchError((thrown) => {
      throw new ClaudeError('config', `authToken failed: ${messageOf(thrown) || 'no explanation'}`);
    }),
  );
}

/** Blanks the credentials in a failure, and in an `error` event. */
function redactErrors<T>(redact: Redact): MonoTypeOperatorFunction<T> {
  const redactEvent = (event: T): T => {
    if (!isObject(event) || event.type !== 'error') return event;
    if (isTooDeep(event)) throw malformed(event);
    return JSON.parse(redact(JSON.stringify(event))) as T;
  };
  return stage((output) => ({
    next: (event) => output.next(redactEvent(event)),
    error: (error: unknown) =>
      output.error(error instanceof ClaudeError ? amend(error, { message: redact(error.message) }) : error),
  }));
}

function limitSilence<T>(source: string, idleTimeoutMs: number): MonoTypeOperatorFunction<T> {
  const silence = `${source} sent nothing for longer than the idle timeout (idleTimeoutMs: ${idleTimeoutMs})`;
  const timedOut$ = throwError(() => new ClaudeError('timeout', silence, { retryable: true }));
  const each = Math.min(idleTimeoutMs, LONGEST_TIMER_MS);
  return each > 0 ? timeout({ each, with: () => timedOut$ }) : identity;
}

/**
 * The API refuses half a surrogate pair, which is the only thing that `JSON.stringify` writes as `\ud…`. Escaped
 * backslashes match only in front of one, since each match costs memory.
 */
export function serialize(body: object): string {
  return JSON.stringify(body).replace(/(?<!\\)((?:\\\\)*)\\ud[89a-f]../g, '$1\ufffd');
}
