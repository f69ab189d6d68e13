import type { IncomingMessage } from 'node:http';
import type { Recording } from '../protocol/recording.js';
import { apiError } from './recordings.js';
import { credentialOf, validateHeaders } from './validate.js';

/** What a server has decided to send. */
export interface Answer {
  readonly reply: Recording;
  /** Why the API would have refused the request as malformed, if it would. */
  readonly complaint?: string;
}

/** The API's answer to a malformed request. */
export function refuse(complaint: string): Answer {
  return { complaint, reply: apiError(400, 'invalid_request_error', complaint) };
}

/** The refusal of a request with the wrong method, path or headers, or `undefined` when they are right. */
export function screen({ method, url = '', headers }: IncomingMessage, prefix = ''): Answer | undefined {
  const route = `${method} ${url.split('?')[0]}`;
  const expected = `POST ${prefix.replace(/\/$/, '')}/v1/messages`;
  if (route !== expected) {
    const complaint = `expected ${expected}, not ${route}`;
    return { complaint, reply: apiError(404, 'not_found_error', complaint) };
  }
  const complaint = validateHeaders(headers);
  return complaint ? refuse(complaint) : undefined;
}

/** True when the request has one of the keys that ask for a 401. */
export function hasInvalidKey({ headers }: IncomingMessage): boolean {
  return /^(|invalid|sk-ant-invalid.*)$/.test(credentialOf(headers) ?? '');
}
