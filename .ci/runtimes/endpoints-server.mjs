// Usage: node endpoints-server.mjs COMMAND. Runs the shell command against a synthetic API on the loopback address.
// The first upload gets a 429, and the first download and the first results break off, so each runtime must retry.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

const BATCH = '/v1/messages/batches/batch';
const RESULTS = ['a', 'b'].map((id) => `{"custom_id":"${id}","result":{"type":"canceled"}}\n`).join('');
const calls = new Map();
let file;

const metadata = () => ({ id: 'file', filename: file.name, size_bytes: file.size });

const pagedById = ({ query }) =>
  query.get('after_id') === 'first'
    ? { data: [{ id: 'second' }], has_more: false }
    : { data: [{ id: 'first' }], has_more: true, last_id: 'first' };

function sendAtSecondTry({ response, count }, bytes) {
  response.writeHead(200, { 'content-length': bytes.length });
  if (count > 1) response.end(bytes);
  else response.write(bytes.subarray(0, -9), () => setTimeout(() => response.destroy(), 100));
}

/** Each route gives the JSON to answer with, or answers by itself. */
const ROUTES = {
  'POST /v1/messages/count_tokens': () => ({ input_tokens: 7 }),
  'GET /v1/models': pagedById,
  'POST /v1/files': async ({ body, response, count }) => {
    if (count === 1) return void response.writeHead(429, { 'retry-after-ms': 1 }).end();
    file = (await body.formData()).get('file');
    return metadata();
  },
  'GET /v1/files': ({ query }) =>
    query.get('page') === 'next' ? { data: [{ id: 'second' }] } : { data: [{ id: 'first' }], next_page: 'next' },
  'GET /v1/files/file': metadata,
  'GET /v1/files/file/content': async (call) => sendAtSecondTry(call, Buffer.from(await file.arrayBuffer())),
  'DELETE /v1/files/file': () => ({ id: 'file', type: 'file_deleted' }),
  'POST /v1/messages/batches': () => ({ id: 'batch' }),
  'GET /v1/messages/batches': pagedById,
  [`GET ${BATCH}`]: ({ count }) => ({ id: 'batch', processing_status: count < 3 ? 'in_progress' : 'ended' }),
  [`POST ${BATCH}/cancel`]: () => ({ id: 'batch', processing_status: 'canceling' }),
  [`GET ${BATCH}/results`]: (call) => sendAtSecondTry(call, Buffer.from(RESULTS)),

  'GET /': ({ response }) =>
    void response.writeHead(200, { 'content-type': 'text/html' }).end('<script type="module" src="page.js"></script>'),
  'GET /page.js': ({ response }) =>
    void response.writeHead(200, { 'content-type': 'text/javascript' }).end(readFileSync('page.bundle.mjs')),
  'POST /report': async ({ body }) => {
    console.log(await body.text());
    child.kill();
    return {};
  },
};

const server = createServer(async (request, response) => {
  const { pathname, searchParams: query } = new URL(request.url, 'http://127.0.0.1');
  const route = `${request.method} ${pathname}`;
  const body = new Response(await buffer(request), { headers: request.headers });
  if (!ROUTES[route]) return response.writeHead(404).end();
  calls.set(route, (calls.get(route) ?? 0) + 1);
  const json = await ROUTES[route]({ query, body, response, count: calls.get(route) });
  return json && response.writeHead(200, { 'retry-after': '0.1' }).end(JSON.stringify(json));
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const baseUrl = `http://127.0.0.1:${server.address().port}`;
const env = { ...process.env, ANTHROPIC_BASE_URL: baseUrl, ANTHROPIC_API_KEY: 'dummy' };
const child = spawn('bash', ['-c', process.argv[2]], { env, stdio: 'inherit', timeout: 120_000 });
const [code] = await once(child, 'exit');
process.exit(code ?? (calls.has('POST /report') ? 0 : 1));
