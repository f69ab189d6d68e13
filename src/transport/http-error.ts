import { apiFacts, type ApiFacts } from '../protocol/api-facts.js';
import { ABOUT_MONEY } from '../protocol/blame.js';
import { ClaudeError, messageOf } from '../protocol/errors.js';
import { asText, fieldsOf, isObject, tryParse } from '../protocol/json.js';

/** The status and the headers of a response. Header names are lower case. */
export interface Head {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** Set if the HTTP library cannot decode the body. It describes the body for an error message. */
  readonly unreadable?: string;
}

/** The error for a failed response of the API or of a gateway, with the facts that its body gives. */
export function httpError(head: Head, body: string): ClaudeError {
  return statusError(head, body, apiFacts(tryParse(body)));
}

/** The error for a failed response. It has the server's `message`, or else a one-line description of the response. */
export function statusError(head: Head, body: string, { message, ...facts }: ApiFacts): ClaudeError {
  const { status, headers } = head;
  const advice = headers['x-should-retry'];
  const isTemporary = advice ? advice === 'true' : mayPass(status);
  const kind = message || status >= 400 ? 'api' : 'protocol';
  return new ClaudeError(kind, message?.slice(0, 2000) ?? `HTTP ${status}: ${describe(head, body)}`, {
    ...facts,
    status,
    requestId: headers['request-id'] ?? facts.requestId,
    retryable: isTemporary && !ABOUT_MONEY.test(`${facts.code} ${facts.type}`),
    retryAfterMs: retryAfterMs(headers),
  });
}

/** The error for what the HTTP library threw, either before the response began or in its body. */
export function networkError(thrown: unknown, url: URL, phase: 'request' | 'body'): ClaudeError {
  // `fetch` puts the real error in `cause`. With a proxy, it is in `cause.cause`.
  const reason = causeOf(causeOf(thrown));
  const code = asText(fieldsOf(reason).code);
  // Some runtimes quote the URL, whose query may hold a credential.
  const why = (messageOf(reason).trim() || code || messageOf(thrown)).replaceAll(url.search, '');
  if (phase === 'body') return new ClaudeError('truncated', `The reply was cut off: ${why}`, { code, retryable: true });
  const retryable = !why.includes('certificate');
  return new ClaudeError('connection', `Cannot reach ${url.origin}${url.pathname}: ${why}`, { code, retryable });
}

function causeOf(thrown: unknown): unknown {
  const { cause } = fieldsOf(thrown);
  return isObject(cause) ? cause : thrown;
}

/** Whether a failure with this status may be temporary. */
export function mayPass(status: number): boolean {
  return [408, 409, 429].includes(status) || status >= 500;
}

function describe({ status, headers, unreadable }: Head, body: string): string {
  // A browser reports a redirect that it did not follow as status 0.
  if (status === 0 || (status >= 300 && status < 400)) return 'a redirect, which is never followed; check the base URL';
  if (unreadable) return unreadable;
  const start = body.slice(0, 4000);
  const words = /<title>([^<]*)/i.exec(start)?.[1] ?? start.replace(/<[^<>]*>/g, ' ');
  const excerpt = words.replace(/\s+/g, ' ').trim().slice(0, 120) || 'no explanation';
  return status < 300
    ? `expected a reply but got ${headers['content-type'] ?? 'a body of no type'}: ${excerpt}`
    : excerpt;
}

/** How long the server asks us to wait, if it does. */
export function retryAfterMs({ 'retry-after-ms': ms, 'retry-after': after = '' }: Head['headers']): number | undefined {
  const fromDate = /[a-z]/i.test(after) ? Date.parse(after) - Date.now() : 0;
  return [Number(ms), Number(after) * 1000, fromDate].find((wait) => wait > 0);
}
