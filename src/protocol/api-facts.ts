import type { ErrorJson } from './errors.js';
import { asText, fieldsOf, isString, known, tryParse } from './json.js';

/** The fields of an error that a server's JSON can supply. */
export type ApiFacts = Partial<Pick<ErrorJson, 'message' | 'type' | 'code' | 'paths' | 'requestId'>>;

/**
 * Reads the `{ error }` of a response body or of an event. If a gateway has wrapped the provider's error in
 * `error.metadata.raw`, the provider's message comes first, and the gateway's follows in parentheses.
 */
export function apiFacts(body: unknown): ApiFacts {
  const outer = ownFacts(body);
  const { raw } = fieldsOf(fieldsOf(fieldsOf(body).error).metadata);
  const inner = ownFacts(isString(raw) ? tryParse(raw) : raw);
  const cause = inner.message ?? asText(raw);
  if (!cause) return outer;
  const message = outer.message ? `${cause} (${outer.message})` : cause;
  return { ...outer, ...known(inner), message };
}

/** Reads `{ error }` without unwrapping it. Gateways and relays also send a bare string, or `{ message }`. */
export function ownFacts(body: unknown): ApiFacts {
  const { error = body, request_id } = fieldsOf(body);
  const { message = error, type, details } = fieldsOf(error);
  const { error_code, paths } = fieldsOf(details);
  return {
    message: asText(message),
    type: asText(type),
    code: asText(error_code),
    paths: Array.isArray(paths) ? paths.filter(isString) : undefined,
    requestId: asText(request_id),
  };
}
