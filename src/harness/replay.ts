import { isUtf8 } from 'node:buffer';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { hasInvalidKey, refuse, screen, type Answer } from './answer.js';
import { tryParse } from './json.js';
import { play, type Pace } from './play.js';
import { apiError, loadRecordings, type Recordings } from './recordings.js';
import { selector } from './select.js';
import { serve, type ListenOptions, type Server } from './serve.js';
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

  function answer(request: IncomingMessage, body: unknown): Answer {
    const refusal = screen(request);
    if (refusal) return refusal;
    if (hasInvalidKey(request)) return { reply: unauthorized };
    const complaint = validateBody(body);
    return complaint ? refuse(complaint) : { reply: select(body) };
  }

  return serve(options, async (request, response) => {
    const bytes = await buffer(request);
    const receivedAt = performance.now();
    const body = isUtf8(bytes) ? tryParse(bytes.toString()) : undefined;
    const exchange: Exchange = { headers: request.headers, body, receivedAt, ...answer(request, body) };
    options.onExchange?.(exchange);
    exchange.finishedAt = await play(exchange.reply, response, options);
  });
}
