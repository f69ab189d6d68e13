// A synthetic API on loopback: Messages behind token buckets that hold one second's worth, token counting, and
// Message Batches. `node bench/bulk/mock.mjs` starts it and prints its URL.
// It answers `Re: ` and the first line of the prompt, so that an answer shows which row it belongs to. Under a
// schema, it answers with an object that has a made-up value for each property.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/** A bucket that refills continuously. One with no limit always has room. */
function bucket(perMinute = Infinity) {
  const size = perMinute / 60;
  let [level, at] = [size, performance.now()];
  const refill = () => {
    const now = performance.now();
    if (size < Infinity) [level, at] = [Math.min(size, level + (size * (now - at)) / 1000), now];
    return level;
  };
  return { level: refill, take: (amount) => (level = refill() - amount) };
}

/** Park and Miller's generator, so that a seed gives the same failures in the same order. */
function seeded(seed) {
  return () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
}

const promptOf = ({ messages: [{ content }] }) => content.at(-1).text ?? content;
const attachedBytes = ({ messages: [{ content }] }) =>
  Array.isArray(content) ? content.reduce((sum, { source }) => sum + (source?.data.length ?? 0), 0) : 0;
const inputTokens = (params) => Math.ceil(promptOf(params).length / 3 + attachedBytes(params) / 100);
const toSse = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');

function send(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

function refuse(response, status, type, headers) {
  send(response, status, { type: 'error', error: { type, message: `Synthetic ${type}` } }, headers);
}

function answerTo(params) {
  const text = `Re: ${promptOf(params).split('\n')[0]}`;
  const { properties } = params.output_config?.format?.schema ?? {};
  if (!properties) return text;
  const valueFor = ({ type, enum: choices }) =>
    choices?.[text.length % choices.length] ?? { number: 12.5, integer: 3, boolean: true, array: [] }[type] ?? text;
  return JSON.stringify(Object.fromEntries(Object.entries(properties).map(([name, part]) => [name, valueFor(part)])));
}

function toMessage(params, output_tokens) {
  const content = [{ type: 'text', text: answerTo(params) }];
  const usage = { input_tokens: inputTokens(params), output_tokens };
  return {
    id: 'msg_mock',
    type: 'message',
    role: 'assistant',
    model: params.model,
    content,
    stop_reason: 'end_turn',
    usage,
  };
}

function toEvents({ content: [{ text }], stop_reason, usage, ...message }) {
  return [
    { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output_tokens } },
    { type: 'message_stop' },
  ];
}

function messages({ limits = {}, latencyMs = 0, failureRate = 0, onAnswer }, random, seen) {
  const buckets = Object.fromEntries(
    ['requests', 'input-tokens', 'output-tokens'].map((name) => [name, bucket(limits[name])]),
  );
  const headers = () =>
    Object.fromEntries(
      Object.keys(limits).flatMap((name) => {
        const level = Math.max(buckets[name].level(), 0);
        const remaining = name === 'requests' ? Math.floor(level) : Math.round(level / 1000) * 1000;
        return [
          [`anthropic-ratelimit-${name}-limit`, limits[name]],
          [`anthropic-ratelimit-${name}-remaining`, remaining],
        ];
      }),
    );

  return async (params, response) => {
    seen.requests++;
    const needs = { requests: 1, 'input-tokens': inputTokens(params), 'output-tokens': 1 };
    if (Object.entries(needs).some(([name, amount]) => buckets[name].level() < amount)) {
      seen.refused++;
      return refuse(response, 429, 'rate_limit_error', { ...headers(), 'retry-after': '1' });
    }
    const taken = { ...needs, 'output-tokens': 50 + Math.floor(random() * 400) };
    for (const [name, amount] of Object.entries(taken)) {
      buckets[name].take(amount);
      seen.taken[name] = (seen.taken[name] ?? 0) + amount;
    }
    const head = { 'content-type': 'text/event-stream', ...headers() };
    const events = toEvents(toMessage(params, taken['output-tokens']));
    const failures = [
      () => refuse(response, 500, 'api_error', headers()),
      () => refuse(response, 529, 'overloaded_error', headers()),
      () => refuse(response, 429, 'rate_limit_error', { ...headers(), 'retry-after-ms': '50' }),
      () => response.destroy(),
      () => response.writeHead(200, head).end(toSse(events.slice(0, 3))),
      () =>
        response.writeHead(200, head).end(toSse([events[0], { type: 'error', error: { type: 'overloaded_error' } }])),
    ];
    if (random() < failureRate) {
      seen.failed++;
      return failures[Math.floor(random() * failures.length)]();
    }
    seen.billed++;
    if (latencyMs) await sleep(latencyMs * (0.5 + random()));
    response.writeHead(200, head).end(toSse(events));
    onAnswer?.();
  };
}

function batches({ failureRate = 0, onBatchCall = () => undefined }, random, seen) {
  const all = new Map();
  const describe = ({ id, created_at, results, polls }) => ({
    id,
    created_at,
    processing_status: polls > 2 ? 'ended' : 'in_progress',
    request_counts: { processing: polls > 2 ? 0 : results.length, succeeded: polls > 2 ? results.length : 0 },
    results_url: null,
  });

  const toResult = ({ custom_id, params }) => {
    const error = { type: 'error', error: { type: 'overloaded_error', message: 'Synthetic overloaded_error' } };
    const failure = random() < 0.5 ? { type: 'expired' } : { type: 'errored', error };
    const result = random() < failureRate ? failure : { type: 'succeeded', message: toMessage(params, 100) };
    seen[result === failure ? 'failed' : 'billed']++;
    return { line: `${JSON.stringify({ custom_id, result })}\n`, order: random() };
  };

  const create = async ({ requests }, response) => {
    const ids = new Set(requests.map(({ custom_id }) => custom_id).filter((id) => /^[\w-]{1,64}$/.test(id)));
    const isValid =
      ids.size === requests.length && ids.size <= 100_000 && !requests.some(({ params }) => params.stream);
    if (!isValid) return refuse(response, 400, 'invalid_request_error');
    const results = requests.map(toResult).sort((one, other) => one.order - other.order);
    const batch = { id: `msgbatch_${all.size + 1}`, created_at: new Date().toISOString(), results, polls: 0 };
    all.set(batch.id, batch);
    seen.batches++;
    await onBatchCall('create');
    send(response, 200, describe(batch));
  };

  const download = async ({ results }, response) => {
    const lines = results.map(({ line }) => line).join('');
    const half = lines.length >> 1;
    response.writeHead(200, { 'content-type': 'application/x-jsonl' }).write(lines.slice(0, half));
    await onBatchCall('results');
    if (random() < failureRate * 5) response.destroy();
    else response.end(lines.slice(half));
  };

  /** Its rows were billed when it was created, so they all keep their results. */
  const cancel = (batch, response) => {
    send(response, 200, { ...describe(batch), processing_status: 'canceling' });
    batch.polls = Infinity;
  };

  return async (body, response, [id, part]) => {
    if (random() < failureRate * 5) return refuse(response, 429, 'rate_limit_error', { 'retry-after': '0.1' });
    if (body) return create(body, response);
    if (!id) return send(response, 200, { data: [...all.values()].map(describe).reverse(), has_more: false });
    const batch = all.get(id);
    if (!batch) return refuse(response, 404, 'not_found_error');
    if (part === 'results') return download(batch, response);
    if (part === 'cancel') return cancel(batch, response);
    await onBatchCall('poll');
    batch.polls++;
    send(response, 200, describe(batch), { 'retry-after': '0.1' });
  };
}

/**
 * Starts the mock. `limits` has amounts a minute by the names of the headers. `failureRate` is the part of the rows
 * that fail; the calls about a batch fail five times as often. `seen` counts what happened.
 */
export async function startMock(options = {}) {
  const seen = { requests: 0, refused: 0, failed: 0, billed: 0, batches: 0, taken: {} };
  const random = seeded(options.seed ?? 1);
  const [answer, answerAboutBatch] = [messages(options, random, seen), batches(options, random, seen)];
  const server = createServer(async (request, response) => {
    // A client that is killed leaves half a body.
    const hasBody = request.method === 'POST' && !request.url.endsWith('/cancel');
    const body = hasBody ? await json(request).catch(() => null) : undefined;
    if (body === null) return response.destroy();
    const [, , , endpoint, ...rest] = request.url.split('?')[0].split('/');
    if (endpoint === 'count_tokens') return send(response, 200, { input_tokens: inputTokens(body) });
    await (endpoint ? answerAboutBatch(body, response, rest) : answer(body, response));
  });
  server.keepAliveTimeout = 0;
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  const stop = () => server.close().closeAllConnections();
  return { url: `http://127.0.0.1:${server.address().port}`, seen, stop };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log((await startMock()).url);
