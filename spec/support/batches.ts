import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { rowIn } from './bulk.js';

const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

export const succeeded = (text, stop_reason = 'end_turn') => ({
  type: 'succeeded',
  message: { role: 'assistant', content: [{ type: 'text', text }], stop_reason, usage: { output_tokens: 5 } },
});

/**
 * A synthetic Message Batches behind the prefix `/gateway`. `create`, `poll` and `results` are lists of handlers that
 * stand in for the first calls of that kind, and `special` has results by row id. Every batch has the state `status`.
 */
export async function serveBatches({ special = {}, ...standIns } = {}) {
  const seen = { calls: [], batches: [], status: 'ended' };
  const describe = (at) => ({
    id: `msgbatch_${at}`,
    processing_status: seen.status,
    created_at: new Date().toISOString(),
    request_counts: { [seen.status === 'ended' ? 'succeeded' : 'processing']: seen.batches[at].length },
    results_url: `${seen.origin}/elsewhere`,
  });
  const toLine = ({ custom_id, params }) => {
    const { file, id = file, city = file } = rowIn(params);
    return `${JSON.stringify({ custom_id, result: special[id] ?? succeeded(`In ${city}`) })}\n`;
  };
  const server = createServer(async (request, response) => {
    const [, at, action] = /^\/gateway\/v1\/messages\/batches(?:\/msgbatch_(\d+)(?:\/(results|cancel))?)?/.exec(
      request.url,
    );
    const body = request.method === 'POST' && !action && (await json(request));
    const kind = body ? 'create' : (action ?? (at ? 'poll' : 'list'));
    const usual = {
      create: () => JSON.stringify(describe(seen.batches.push(body.requests) - 1)),
      list: () => JSON.stringify({ data: seen.batches.map((_, each) => describe(each)).reverse() }),
      cancel: () => JSON.stringify({ ...describe(at), processing_status: 'canceling' }),
      poll: () => JSON.stringify(describe(at)),
      results: () => seen.batches[at].map(toLine).reverse().join(''),
    }[kind];
    seen.calls.push(kind);
    const standIn = standIns[kind]?.shift();
    return standIn ? standIn(response, usual) : response.end(usual());
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(seen, { origin, url: `${origin}/gateway` });
}
