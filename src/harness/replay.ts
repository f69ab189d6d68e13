import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Recording } from '../protocol/recording.js';
import { tryParse } from './json.js';
import { play, type Pace } from './play.js';
import { apiError, loadRecordings, type Recordings } from './recordings.js';
import { selector } from './select.js';
import { serve, type ListenOptions, type Server } from './serve.js';
import { credentialOf, validateBody, validateHeaders } from './validate.js';

/** One request and what became of it. Times are those of `performance.now()`. */
export interface Exchange {
  readonly headers: IncomingHttpHeaders;
  /** The parsed body, or `undefined` if it was not JSON in UTF-8. */
  readonly body: unknown;
  readonly reply: Recording;
  /** Why the API would have refused the request as malformed, if it would. */
  readonly complaint?: string;
  readonly receivedAt: number;
  /** Set once the last byte of the reply has been written. */
  finishedAt?: number;
}

/** Settings of a replay server. */
export interface ReplayOptions extends ListenOptions, Pace {
  /** A folder of recordings, or recordings already in memory. */
  readonly dir: string | Recordings;
  /** Called as each request has been received. */
  readonly onExchange?: (exchange: Exchange) => void;
}

/** Starts a server that validates requests as the API does and answers them from recordings. */
export async function startReplay(options: ReplayOptions): Promise<Server> {
  const recordings = typeof options.dir === 'string' ? loadRecordings(options.dir) : options.dir;
  const select = selector(recordings);
  const unauthorized = recordings.get('error-401') ?? apiError(401, 'authentication_error', 'invalid x-api-key');

  function answer({ method, url = '', headers }: IncomingMessage, body: unknown): Answer {
    const route = `${method} ${url.split('?')[0]}`;
    if (route !== 'POST /v1/messages') return refuse(`expected POST /v1/messages, not ${route}`, 404);
    const badHeader = validateHeaders(headers);
    if (badHeader) return refuse(badHeader, 400);
    if (/^(|invalid|sk-ant-invalid.*)$/.test(credentialOf(headers) ?? '')) return { reply: unauthorized };
    const badBody = validateBody(body);
    return badBody ? refuse(badBody, 400) : { reply: select(body) };
  }

  return serve(options, async (request, response) => {
    const bytes = await buffer(request);
    const receivedAt = performance.now();
    const body = isUtf8(bytes) ? tryParse(bytes.toString()) : undefined;
    const exchange: Exchange = { headers: request.headers, body, receivedAt, ...answer(request, body) };
    options.onExchange?.(exchange);
    await play(exchange.reply, response, options);
    exchange.finishedAt = performance.now();
  });
}

type Answer = Pick<Exchange, 'reply' | 'complaint'>;

function refuse(complaint: string, status: 400 | 404): Answer {
  return {
    complaint,
    reply: apiError(status, status === 404 ? 'not_found_error' : 'invalid_request_error', complaint),
  };
}
