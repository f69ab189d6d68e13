import { ClaudeError } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { httpError } from '../transport/http-error.js';

/** What a custom transport threw, as the error of its response if it has an HTTP `status`, as those of SDKs do. */
export function adopt(thrown: unknown): unknown {
  if (!isObject(thrown) || thrown instanceof ClaudeError) return thrown;
  const { status, headers, error, message } = thrown;
  if (typeof status !== 'number' || !(status >= 400 && status < 600)) return thrown;
  const pairs = Symbol.iterator in Object(headers) ? [...(headers as Headers)] : Object.entries(headers ?? {});
  const head = { status, headers: Object.fromEntries(pairs.map(([name, value]) => [name.toLowerCase(), `${value}`])) };
  return httpError(head, JSON.stringify({ message, ...(isObject(error) ? error : { error }) }));
}
