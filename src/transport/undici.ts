import type { Readable } from 'node:stream';
import { Observable } from 'rxjs';
import type { Dispatcher } from 'undici';
import { ClaudeError } from '../protocol/errors.js';
import { connections, type Lease } from './connections.js';
import { httpUrl } from './endpoint.js';
import { transportOver, type Send, type StreamedBody } from './exchange.js';
import { fetchParts } from './fetch-parts.js';
import type { Head } from './http-error.js';
import { nodeError } from './node-error.js';
import type { Transport, TransportOptions } from './options.js';
import { SIGN_OF_LIFE } from './response.js';

/** A longer body goes out in pieces of this size. A shorter one fits the system's buffer, so it shows no progress. */
const PIECE_SIZE = 2 ** 16;

/**
 * A transport over undici. It keeps its connections for reuse, so make one and share it; idle ones never hold the
 * process open. Throws a `ClaudeError` of the kind `config` on a bad option.
 */
export function createTransport(options: TransportOptions = {}): Transport {
  return transportOver(usesFetch(options) ? sendOverFetch(options) : sendOverUndici(options), options);
}

/** Whether `fetch` sends the requests. Throws an error of the kind `config` if the options choose several ways. */
export function usesFetch({ dispatcher, fetch, proxy }: TransportOptions): boolean {
  if ([dispatcher, fetch, proxy].filter(Boolean).length > 1) {
    throw new ClaudeError('config', 'Give only one of the dispatcher, fetch and proxy options');
  }
  // undici reads the environment, for which Deno would need a permission of its own.
  return Boolean(fetch) || ('Deno' in globalThis && !dispatcher && !proxy);
}

/** Sends through the `fetch` option, or else the global `fetch`. */
export function sendOverFetch({ fetch }: TransportOptions): Send<string | FormData> {
  return (url, request) => fetchParts(url, request, fetch, nodeError);
}

/** Sends through the `dispatcher` option, or else over connections of its own. */
export function sendOverUndici({ dispatcher, proxy }: TransportOptions): Send<string | StreamedBody> {
  if (dispatcher) return sendOver(() => borrow(dispatcher as Dispatcher));
  return sendOver(connections(proxy ? httpUrl(proxy, 'proxy') : undefined));
}

function borrow(dispatcher: Dispatcher): Lease {
  const controller = new AbortController();
  return {
    request: (options) => dispatcher.request({ ...options, signal: controller.signal }),
    keep: () => undefined,
    close: () => controller.abort(),
  };
}

function sendOver(lend: (origin: string) => Lease): Send<string | StreamedBody> {
  return (url, { method, headers, body }) =>
    new Observable((subscriber) => {
      const lease = lend(url.origin);
      const long = typeof body === 'string' ? streamedIfLong(body) : body;
      const post = async (): Promise<void> => {
        const response = await lease.request({
          method,
          origin: url.origin,
          path: url.pathname + url.search,
          headers: { 'accept-encoding': 'identity', ...(long && { 'content-length': `${long.size}` }), ...headers },
          // undici takes any iterable, though its types do not say so.
          body: long ? (pieces(long, () => subscriber.next(SIGN_OF_LIFE)) as unknown as Readable) : (body as string),
          // The transport's idle timeout is the only one.
          headersTimeout: 0,
          bodyTimeout: 0,
        });
        // The error listener stays on for good: a body that is destroyed without one is an uncaught exception.
        response.body.on('error', (error) => subscriber.error(nodeError(error, url, 'body')));
        subscriber.next(headOf(response));
        response.body.on('data', (chunk: Uint8Array) => subscriber.next(chunk));
        response.body.on('end', () => {
          if (subscriber.closed) return;
          // A server that refuses early may never read the rest, and the next request would wait behind it.
          const mayBeClogged = response.statusCode === 413 || (long && response.statusCode >= 300);
          // Settled first, because completion is what starts the next request.
          subscriber.remove(lease.close);
          if (mayBeClogged) lease.close();
          else lease.keep();
          subscriber.complete();
        });
      };
      post().catch((error: unknown) => subscriber.error(nodeError(error, url, 'request')));
      return lease.close;
    });
}

function headOf({ statusCode, headers: received }: Dispatcher.ResponseData): Head {
  const headers = Object.fromEntries(Object.entries(received).map(([name, value]) => [name, String(value)]));
  const { 'content-encoding': encoding = 'identity' } = headers;
  // Unlike `fetch`, a dispatcher decodes nothing.
  const unreadable =
    encoding === 'identity' ? undefined : `a body in the ${encoding} encoding, which was not asked for`;
  return { status: statusCode, headers, unreadable };
}

function streamedIfLong(text: string): StreamedBody | undefined {
  const size = Buffer.byteLength(text);
  return size > PIECE_SIZE ? { size, chunks: encode(text) } : undefined;
}

/** Encodes a piece at a time, so that a long text is never in memory twice. */
function* encode(text: string): Generator<Uint8Array> {
  const encoder = new TextEncoder();
  for (let rest = text; rest;) {
    const piece = new Uint8Array(PIECE_SIZE);
    const { read, written } = encoder.encodeInto(rest, piece);
    rest = rest.slice(read);
    yield piece.subarray(0, written);
  }
}

/** undici asks for the next piece once the socket has taken the last, which shows that the request is going out. */
async function* pieces({ chunks }: StreamedBody, onProgress: () => void): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    // A Blob that is in memory gives all of its bytes as one chunk.
    for (let start = 0; start < chunk.length; start += PIECE_SIZE) {
      yield chunk.subarray(start, start + PIECE_SIZE);
      onProgress();
      // Lets an early error response be read, before a write to the closed socket fails and hides it.
      await new Promise((resolve) => setImmediate(resolve));
    }
  }
}
