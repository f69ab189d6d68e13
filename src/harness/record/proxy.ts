import { accessSync, constants, mkdirSync } from 'node:fs';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { hasInvalidKey, refuse, screen } from '../answer.js';
import { tryParse } from '../json.js';
import { play } from '../play.js';
import { apiError } from '../recordings.js';
import { positionOf } from '../select.js';
import { closeSignal, cutOff, serve, type Server } from '../serve.js';
import { reasonOf } from '../terminal.js';
import { redact } from './redact.js';
import { relay } from './relay.js';
import { save } from './save.js';
import { post, type Upstream } from './upstream.js';

/** Settings of a recording proxy. */
export interface RecorderOptions extends Upstream {
  readonly dir: string;
  readonly port?: number;
  /** Told of each file saved and of each failure. */
  readonly report: (message: string) => void;
}

const FORWARDED_HEADER = /^(content-type|accept|user-agent|anthropic-.*)$/;

/** Starts a proxy on loopback that puts the key on each request and saves each reply. */
export async function startRecorder({ dir, port, endpoint, key, report }: RecorderOptions): Promise<Server> {
  mkdirSync(dir, { recursive: true });
  accessSync(dir, constants.W_OK);

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const signal = closeSignal(response);
    const body = await buffer(request);
    const url = new URL(endpoint);
    url.search ||= new URL(request.url ?? '', endpoint).search;
    const reply = await post(url, body, { headers: upstreamHeaders(request, key), signal });
    const encoding = reply.headers['content-encoding'] ?? 'identity';
    if (encoding !== 'identity') throw new Error(`the reply is compressed with ${encoding}, which was not asked for`);
    const recording = await relay(reply, response, key);
    // Saved before the reply ends, so that the file is there when the client goes on.
    report(`saved ${save(dir, { ...recording, answers: positionOf(tryParse(body.toString())) })}`);
    if (recording.cut) cutOff(response);
    else response.end();
  }

  return serve({ port }, async (request, response) => {
    // Any web page can post to loopback, and must not get to spend the key.
    const refusal = request.headers.origin ? refuse('record takes no requests from web pages') : screen(request);
    if (refusal) return void (await play(refusal.reply, response));
    try {
      await forward(request, response);
    } catch (error) {
      const message = redact(`could not record from ${endpoint.origin}: ${reasonOf(error)}`, key);
      report(message);
      if (response.headersSent) cutOff(response);
      else await play(apiError(502, 'api_error', message), response);
    }
  });
}

function upstreamHeaders(request: IncomingMessage, key: string): OutgoingHttpHeaders {
  return {
    ...Object.fromEntries(Object.entries(request.headers).filter(([name]) => FORWARDED_HEADER.test(name))),
    'accept-encoding': 'identity',
    // A client that asks for a 401 gets a real one, which is how error-401.json is made.
    'x-api-key': hasInvalidKey(request) ? 'invalid' : key,
  };
}
