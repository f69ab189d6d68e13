import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { lastValueFrom, toArray } from 'rxjs';
import { createApi as createFetchApi } from '../../src/api/index.js';
import { createApi } from '../../src/api/node.js';

export const KEY = 'sk-ant-dummy-0123456789';

/** Both entries, for `describe.each`. */
export const ENTRIES = [
  ['undici', createApi],
  ['fetch', createFetchApi],
];

const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

/** Starts a loopback server that lives for one test, and gives its URL. */
export async function listen(handler) {
  const server = createServer(handler);
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

/** Answers each request with the next of `answers`, and then repeats the last. An answer is JSON or a handler. */
export async function answering(...answers) {
  const requests = [];
  const url = await listen(async (request, response) => {
    const bytes = await buffer(request).catch(() => Buffer.alloc(0));
    const seen = { line: `${request.method} ${request.url}`, headers: request.headers, bytes, closed: false };
    response.on('close', () => (seen.closed = true));
    const answer = answers[Math.min(requests.push(seen), answers.length) - 1];
    return typeof answer === 'function' ? answer(response) : whole(JSON.stringify(answer))(response);
  });
  return { url, requests, lines: () => requests.map(({ line }) => line) };
}

/** `answering`, with an `api` that calls it and retries without a wait. */
export async function connect(create, answers, options = {}) {
  const server = await answering(...answers);
  return { ...server, api: create({ apiKey: KEY, baseUrl: server.url, maxRetryDelayMs: 1, ...options }) };
}

export const whole =
  (body, headers = { 'content-type': 'application/json' }) =>
  (response) =>
    response.writeHead(200, headers).end(body);

/** Sends the start of a body, and then breaks the connection. */
export const cut = (start) => (response) => response.write(start, () => response.socket.end());

export const all = (source$) => lastValueFrom(source$.pipe(toArray()));

/** The values of `source$`, and the error that ends it, if any. */
export async function outcome(source$) {
  const values = [];
  const error = await source$.forEach((value) => values.push(value)).catch((thrown) => thrown);
  return { values, error };
}

/** The file in a request that was an upload. */
export async function uploaded({ headers, bytes }) {
  const form = await new Response(bytes, { headers }).formData();
  const file = form.get('file');
  return {
    fields: [...form.keys()],
    name: file.name,
    type: file.type,
    bytes: [...new Uint8Array(await file.arrayBuffer())],
  };
}
