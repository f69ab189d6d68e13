import { amend, ClaudeError } from '../protocol/errors.js';
import { mayPass, networkError } from './http-error.js';

/** The codes for a TLS failure or a bad option. A retry would fail in the same way. */
const PERMANENT = /CERT|SSL|TLS|VERIFY|INVALID_(ARG|CA|PURPOSE)|NOT_SUPPORTED/;
/** When a proxy rejects a tunnel, undici gives its status only in the error's message. */
const REFUSED_TUNNEL = /Proxy response \((\d+)\).*/;

/** `networkError`, with the facts that only the errors of Node and undici have. */
export function nodeError(thrown: unknown, url: URL, phase: 'request' | 'body'): ClaudeError {
  // Reading the file of an upload failed, and the network did not.
  if (thrown instanceof ClaudeError) return thrown;
  const error = networkError(thrown, url, phase);
  if (phase === 'body') return error;
  if (PERMANENT.test(error.code ?? '')) return amend(error, { retryable: false });
  const status = Number(REFUSED_TUNNEL.exec(error.message)?.[1]);
  if (!status) return error;
  const message = error.message.replace(REFUSED_TUNNEL, 'the proxy answered HTTP $1');
  return amend(error, { message, status, retryable: mayPass(status) });
}
