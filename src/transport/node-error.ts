import { amend, type ClaudeError } from '../protocol/errors.js';
import { mayPass, networkError } from './http-error.js';

/** The codes for a failure of TLS or of an option. */
const LASTING = /CERT|SSL|TLS|VERIFY|INVALID_(ARG|CA|PURPOSE)|NOT_SUPPORTED/;
/** undici gives the status of a refused tunnel in no other way. */
const REFUSED_TUNNEL = /Proxy response \((\d+)\).*/;

/** `networkError`, with what only Node and undici can tell. */
export function nodeError(thrown: unknown, url: URL, phase: 'request' | 'body'): ClaudeError {
  const error = networkError(thrown, url, phase);
  if (phase === 'body') return error;
  if (LASTING.test(error.code ?? '')) return amend(error, { retryable: false });
  const status = Number(REFUSED_TUNNEL.exec(error.message)?.[1]);
  if (!status) return error;
  const message = error.message.replace(REFUSED_TUNNEL, 'the proxy answered HTTP $1');
  return amend(error, { message, status, retryable: mayPass(status) });
}
