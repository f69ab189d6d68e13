import { defer, identity, throwError, timeout, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { amend, ClaudeError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { stage } from '../flow/stage.js';
import { toEndpoint, type Endpoint } from './endpoint.js';
import type { Transport, TransportOptions } from './options.js';
import { readResponse, type ResponsePart } from './response.js';

/** Posts `body`, and emits the response's head, then its bytes, or fails with a `ClaudeError`. Unsubscribing aborts. */
export type Send = (endpoint: Endpoint, body: string) => Observable<ResponsePart>;

const IDLE_TIMEOUT_MS = 300_000;
/** The longest wait that a timer can hold; a longer one would fire at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Everything in a transport that does not depend on the HTTP library. */
export function transportOver(send: Send, options: TransportOptions): Transport {
  const endpoint = toEndpoint(options);
  const { idleTimeoutMs = IDLE_TIMEOUT_MS } = options;
  const silence = `${endpoint.url.host} sent nothing for longer than the idle timeout (idleTimeoutMs: ${idleTimeoutMs})`;
  const timedOut$ = throwError(() => new ClaudeError('timeout', silence, { retryable: true }));
  const each = Math.min(idleTimeoutMs, LONGEST_TIMER_MS);
  return (request) =>
    defer(() => send(endpoint, serialize({ ...request, stream: true }))).pipe(
      each > 0 ? timeout({ each, with: () => timedOut$ }) : identity,
      readResponse(options, endpoint.redact),
      redactErrors(endpoint),
    );
}

function redactErrors({ redact }: Endpoint): MonoTypeOperatorFunction<TransportEvent> {
  return stage((output) => ({
    next: (event) =>
      output.next(event.type === 'error' ? (JSON.parse(redact(JSON.stringify(event))) as TransportEvent) : event),
    error: (error: unknown) =>
      output.error(error instanceof ClaudeError ? amend(error, { message: redact(error.message) }) : error),
  }));
}

/** The API refuses half a surrogate pair, which is the only thing that `JSON.stringify` writes as `\ud…`. */
function serialize(body: object): string {
  return JSON.stringify(body).replace(/\\(\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? '\ufffd' : escape));
}
