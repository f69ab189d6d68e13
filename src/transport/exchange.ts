import { catchError, defer, identity, map, tap, throwError, timeout, type Observable } from 'rxjs';
import { amend, ClaudeError, messageOf } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { isObject } from '../protocol/messages.js';
import { toEndpoint, type Endpoint } from './endpoint.js';
import type { Transport, TransportOptions } from './options.js';
import { readResponse, type ResponsePart } from './response.js';

/** Posts `body`, and emits the head of the response, then its bytes. Unsubscribing aborts. */
export type Send = (endpoint: Endpoint, body: string) => Observable<ResponsePart>;

/** The longest wait that a timer can hold; a longer one would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Everything in a transport that does not depend on the HTTP library. */
export function transportOver(send: Send, options: TransportOptions): Transport {
  const endpoint = toEndpoint(options);
  const { idleTimeoutMs = 300_000 } = options;
  const silence = `${endpoint.url.host} sent nothing for longer than the idle timeout (idleTimeoutMs: ${idleTimeoutMs})`;
  const timedOut$ = throwError(() => new ClaudeError('timeout', silence, { retryable: true }));
  return (request) =>
    defer(() => send(endpoint, serialize({ ...request, stream: true })).pipe(nameFailures(endpoint.url))).pipe(
      idleTimeoutMs > 0
        ? timeout({ each: Math.min(idleTimeoutMs, LONGEST_TIMER_MS), with: () => timedOut$ })
        : identity,
      readResponse(options, endpoint.redact),
      map((event) =>
        event.type === 'error' ? (JSON.parse(endpoint.redact(JSON.stringify(event))) as TransportEvent) : event,
      ),
      catchError((error: unknown) => {
        throw error instanceof ClaudeError ? amend(error, { message: endpoint.redact(error.message) }) : error;
      }),
    );
}

/** Gives each failure of the HTTP library a kind: `connection` before the response began, `truncated` after. */
export function nameFailures(url: URL): (part$: Observable<ResponsePart>) => Observable<ResponsePart> {
  return (part$) =>
    defer(() => {
      let began = false;
      return part$.pipe(
        tap(() => (began = true)),
        catchError((thrown: unknown) => {
          // `fetch` hides the reason in `cause`.
          const reason = isObject(thrown) && isObject(thrown.cause) ? thrown.cause : thrown;
          const code = isObject(reason) && typeof reason.code === 'string' ? reason.code : undefined;
          const why = messageOf(reason).trim() || code;
          if (began) throw new ClaudeError('truncated', `The reply was cut off: ${why}`, { code, retryable: true });
          const retryable = !/CERT|SSL|TLS|VERIFY|INVALID_ARG|NOT_SUPPORTED/.test(code ?? '');
          throw new ClaudeError('connection', `Cannot reach ${url.origin}${url.pathname}: ${why}`, { code, retryable });
        }),
      );
    });
}

/** The API refuses half a surrogate pair, which is the only thing that `JSON.stringify` writes as `\ud…`. */
function serialize(body: object): string {
  return JSON.stringify(body).replace(/\\(\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? '\ufffd' : escape));
}
