import { endWith, filter, map, retry, throwError, timer, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { retryOrError, type RetryOptions } from '../conversation/retries.js';
import { ClaudeError } from '../protocol/errors.js';
import { isObject, tryParse } from '../protocol/json.js';
import { lines } from '../sse/lines.js';
import type { Redact } from '../transport/endpoint.js';
import { exchangeWith, serialize } from '../transport/exchange.js';
import { httpError, type Head } from '../transport/http-error.js';
import type { TransportOptions } from '../transport/options.js';
import { limitReply } from '../transport/reply.js';
import { errorText, isUsable, splitResponse, wholeText, type Body } from '../transport/response.js';
import { sendFromNode } from '../transport/undici.js';

/** One call of the API. */
export interface Call {
  readonly method: 'GET' | 'POST' | 'DELETE';
  readonly path: string;
  readonly body?: object;
}

/** A response that is one JSON object. Header names are lower case. Its fields are not checked against `T`. */
export interface JsonResponse<T = Record<string, unknown>> {
  readonly headers: Head['headers'];
  readonly body: T;
}

/** The API's other endpoints. Each subscription is one attempt, which fails with a `ClaudeError`. */
export interface Api {
  /** The response, once it is whole. */
  json<T = Record<string, unknown>>(call: Call): Observable<JsonResponse<T>>;
  /** The body's lines that are not empty, as they arrive. `maxEventSize` bounds a line, and nothing the whole. */
  lines(call: Call): Observable<string>;
}

const LINE_FEED = Uint8Array.of(10);

/** Calls the API as a transport with these options would. Throws an error of the kind `config` on a bad option. */
export function createApi(options: TransportOptions = {}): Api {
  const exchange = exchangeWith(options);
  const send = sendFromNode(options);

  const attempt = <T>(call: Call, read: (body$: Body, head: Head, redact: Redact) => Observable<T>): Observable<T> =>
    exchange(
      call.path,
      (url, headers) => send(url, { method: call.method, headers, body: call.body && serialize(call.body) }),
      (redact) =>
        splitResponse<T>((head, body$, output) => {
          const fail = (text: string): never => {
            throw httpError(head, redact(text));
          };
          const value$ = isUsable(head) ? read(body$, head, redact) : errorText(head, body$, options).pipe(map(fail));
          value$.subscribe(output);
        }),
    );

  return {
    json: <T>(call: Call) =>
      attempt(call, (body$, head, redact) =>
        body$.pipe(
          limitReply(options),
          wholeText(),
          map((text) => toJsonResponse<T>(head, text, redact)),
        ),
      ),
    // The last line of a JSONL file needs no line feed.
    lines: (call) => attempt(call, (body$) => body$.pipe(endWith(LINE_FEED), lines(options), filter(Boolean))),
  };
}

/**
 * Subscribes again after a retryable failure, with the waits and limits of a run. The source starts over, so what it
 * had emitted comes again, and a call that must not happen twice must not pass through here.
 */
export function retrying<T>(options: RetryOptions = {}): MonoTypeOperatorFunction<T> {
  return retry({
    delay: (thrown: unknown, number) => {
      if (!(thrown instanceof ClaudeError)) return throwError(() => thrown);
      const outcome = retryOrError(thrown, { number }, options);
      return outcome instanceof ClaudeError ? throwError(() => outcome) : timer(outcome.delayMs);
    },
  });
}

function toJsonResponse<T>(head: Head, text: string, redact: Redact): JsonResponse<T> {
  const body = tryParse(text);
  // Some gateways send their errors with status 200.
  if (!isObject(body) || body.error) throw httpError(head, redact(text));
  return { headers: head.headers, body: body as T };
}
