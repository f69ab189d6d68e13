import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import type { Recording } from '../protocol/recording.js';
import { hasInvalidKey, refuse, screen, type Answer } from './answer.js';
import { isObject, tryParse } from './json.js';
import { play } from './play.js';
import { apiError, loadRecordings, type Recordings } from './recordings.js';
import { selector } from './select.js';
import { serve, type ListenOptions, type Server } from './serve.js';
import { unstreamed } from './unstreamed.js';
import { validateBody } from './validate.js';

/** One request and what became of it. Times are those of `performance.now()`. */
export interface Exchange extends Answer {
  readonly headers: IncomingHttpHeaders;
  /** The parsed body, or `undefined` if it was not JSON in UTF-8. */
  readonly body: unknown;
  readonly receivedAt: number;
  /** Set once the last byte of the reply has been written. */
  finishedAt?: number;
}

/** Settings of a replay server. */
export interface ReplayOptions extends ListenOptions {
  /** A folder of recordings, recordings already in memory, or a function that gives the reply to each valid request. */
  readonly dir: string | Recordings | (() => Recording);
  /** What comes before `/v1/messages`, as at a gateway. */
  readonly path?: string;
  /** Divides every gap: 2 is twice as fast, and 0 leaves the gaps out. Default 1. */
  readonly speed?: number;
  /** Writes each reply in place of the server, and gives the time of its end. */
  readonly send?: (reply: Recording, response: ServerResponse) => Promise<number>;
  /** Called as each request has been received. */
  readonly onExchange?: (exchange: Exchange) => void;
}

const UNAUTHORIZED = apiError(401, 'authentication_error', 'invalid x-api-key');

/** Starts a server that validates requests as the API does and answers them from recordings. */
export async function startReplay(options: ReplayOptions): Promise<Server> {
  const { dir, speed, send = (reply, response) => play(reply, response, speed) } = options;
  const source = typeof dir === 'string' ? loadRecordings(dir) : dir;
  const select = typeof source === 'function' ? source : selector(source);
  const unauthorized = (typeof source !== 'function' && source.get('error-401')) || UNAUTHORIZED;

  function answer(request: IncomingMessage, body: unknown): Answer {
    const refusal = screen(request, options.path);
    if (refusal) return refusal;
    if (hasInvalidKey(request)) return { reply: unauthorized };
    const complaint = validateBody(body);
    if (complaint) return refuse(complaint);
    return { reply: isObject(body) && body.stream ? select(body) : unstreamed(select(body)) };
  }

  return serve(options, async (request, response) => {
    const bytes = await buffer(request);
    const receivedAt = performance.now();
    const body = isUtf8(bytes) ? tryParse(bytes.toString()) : undefined;
    const exchange: Exchange = { headers: request.headers, body, receivedAt, ...answer(request, body) };
    options.onExchange?.(exchange);
    exchange.finishedAt = await send(exchange.reply, response);
  });
}
