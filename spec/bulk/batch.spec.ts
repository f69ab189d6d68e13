import { once } from 'node:events';
import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { defer, of } from 'rxjs';
import { ended } from '../../src/cli/bulk/batch-api.js';
import { split } from '../../src/cli/bulk/batch-split.js';
import { job, rowIn } from '../support/bulk.js';
import { KEY } from '../support/cli.js';
import { marbles } from '../support/marbles.js';
import { failing, until } from '../support/server.js';

const servers = [];
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

const succeeded = (text, stop_reason = 'end_turn') => ({
  type: 'succeeded',
  message: { role: 'assistant', content: [{ type: 'text', text }], stop_reason, usage: { output_tokens: 5 } },
});

/**
 * A synthetic Message Batches behind the prefix `/gateway`. `create`, `poll` and `results` are lists of handlers that
 * stand in for the first calls of that kind, and `special` has results by row id.
 */
async function serveBatches({ special = {}, ...standIns } = {}) {
  const seen = { calls: [], batches: [] };
  const describe = (at) => ({
    id: `msgbatch_${at}`,
    processing_status: 'ended',
    created_at: new Date().toISOString(),
    request_counts: { succeeded: seen.batches[at].length },
    results_url: `${seen.origin}/elsewhere`,
  });
  const toLine = ({ custom_id, params }) => {
    const { id, city } = rowIn(params);
    return `${JSON.stringify({ custom_id, result: special[id] ?? succeeded(`In ${city}`) })}\n`;
  };
  const server = createServer(async (request, response) => {
    const [, at, results] = /^\/gateway\/v1\/messages\/batches(?:\/msgbatch_(\d+)(\/results)?)?/.exec(request.url);
    const body = request.method === 'POST' && (await json(request));
    const kind = body ? 'create' : results ? 'results' : at ? 'poll' : 'list';
    const usual = {
      create: () => JSON.stringify(describe(seen.batches.push(body.requests) - 1)),
      list: () => JSON.stringify({ data: seen.batches.map((_, each) => describe(each)).reverse() }),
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

const BATCH = ['--batch'];
const silent = () => undefined;
const texts = (results) => results.map(({ text }) => text);
const ALL = ['In Oslo', 'In Lima', 'In Pune'];

describe('--batch', () => {
  it('sends valid requests with no tools, and takes the results in any order from our own base URL', async () => {
    const server = await serveBatches();
    const { run, results, records } = job({ 'rows.csv': `id,city\na/ü,Oslo\n${'b'.repeat(99)},Lima\nc c,Pune\n` });
    expect((await run(server.url, BATCH)).code).toBe(0);
    expect(server.calls).toEqual(['create', 'poll', 'results']);
    for (const { custom_id, params } of server.batches[0]) {
      expect(custom_id).toMatch(/^[\w-]{1,64}$/);
      expect(Object.keys(params)).toEqual(['model', 'max_tokens', 'messages']);
    }
    expect([texts(results()), results()[0].id, records()]).toEqual([ALL, 'a/ü', []]);
  });

  it('leaves rows that expired, errored or stopped short to the next run', async () => {
    const error = { type: 'error', error: { type: 'api_error', message: `Bad ${KEY}` }, request_id: null };
    const special = { a: succeeded('In', 'pause_turn'), b: { type: 'expired' }, c: { type: 'errored', error } };
    const server = await serveBatches({ special });
    const { run, results } = job({ 'rows.csv': 'id,city\na,Oslo\nb,Lima\nc,Pune\nd,Graz\n' });
    expect((await run(server.url, BATCH)).code).toBe(1);
    expect(results().map(({ error }) => error)).toMatchObject([
      { code: 'pause_turn' },
      { code: 'expired' },
      { type: 'api_error', message: 'Bad [redacted]' },
      undefined,
    ]);
    for (const id of Object.keys(special)) delete special[id];
    expect((await run(server.url, BATCH)).code).toBe(0);
    expect([server.batches[1].length, texts(results())]).toEqual([3, [...ALL, 'In Graz']]);
  });

  it('has the id on disk before the first poll, says at Ctrl-C how to cancel, and goes on waiting', async () => {
    const server = await serveBatches({ poll: [silent] });
    const { start, run, read, records, results } = job();
    const running = start(server.url, BATCH);
    await until(() => server.calls.includes('poll'));
    expect(JSON.parse(read(records()[0])).id).toBe('msgbatch_0');
    running.child.kill('SIGINT');
    const { code, stderr } = await running.ended;
    expect([code, stderr.includes(KEY)]).toEqual([130, false]);
    expect(stderr).toContain(`'${server.url}/v1/messages/batches/msgbatch_0/cancel'`);

    expect(await run(server.url)).toMatchObject({ code: 2, stderr: expect.stringMatching(/Add --batch/) });
    expect(await run(server.url, BATCH, 'Why?')).toMatchObject({ code: 2, stderr: expect.stringMatching(/another/) });
    expect((await run(server.url, BATCH)).code).toBe(0);
    expect([server.batches.length, texts(results())]).toEqual([1, ALL]);
  });

  it('takes up a record of version 1', async () => {
    const stored = readFileSync(join(__dirname, 'batch-v1.json'), 'utf8');
    const { tag, rows } = JSON.parse(stored);
    const lines = rows.map((row, at) => JSON.stringify({ custom_id: `${tag}-${row}`, result: succeeded(ALL[at]) }));
    const poll = [(response) => response.end('{"processing_status":"ended"}')];
    const server = await serveBatches({ poll, results: [(response) => response.end(lines.join('\n'))] });
    const { run, results } = job({ [`out.jsonl.batch-${tag}.json`]: stored });
    expect((await run(server.url, [...BATCH, '-m', 'claude-test'])).code).toBe(0);
    expect([server.calls, texts(results())]).toEqual([['poll', 'results'], ALL]);
  });

  it.each([
    ['a broken connection', (response) => response.destroy()],
    ['a 500', failing(500, { type: 'api_error', message: 'Oops' })],
    ['an answer with no id', (response) => response.end('{}')],
  ])('does not send a create again after %s, until its record is deleted', async (_, standIn) => {
    const server = await serveBatches({ create: [standIn] });
    const { run, records, cwd } = job();
    const refusal = { code: 1, stderr: expect.stringMatching(/outcome is unknown.*delete .*out\.jsonl\.batch-/) };
    expect([await run(server.url, BATCH), await run(server.url, BATCH)]).toMatchObject([refusal, refusal]);
    expect(server.calls).toEqual(['create', 'list', 'list']);
    rmSync(join(cwd, records()[0]));
    expect((await run(server.url, BATCH)).code).toBe(0);
  });

  it('finds a batch whose id was lost, and tells it from a newer one of the same rows', async () => {
    const lose = (response, usual) => {
      usual();
      server.batches.push(
        server.batches[0].map((each) => ({ ...each, custom_id: each.custom_id.replace(/^\w+/, 'x') })),
      );
      response.destroy();
    };
    const server = await serveBatches({ create: [lose] });
    const { run, results } = job();
    expect(await run(server.url, BATCH)).toMatchObject({ code: 0, stderr: expect.stringMatching(/_1 may.*_0 may/s) });
    expect([server.calls.lastIndexOf('create'), texts(results())]).toEqual([0, ALL]);
  });

  it('sends a create again after a 429, and leaves no record after a 401', async () => {
    const busy = failing(429, { type: 'rate_limit_error', message: 'Later' }, { 'retry-after': '0.01' });
    const server = await serveBatches({ create: [busy, failing(401, { message: 'invalid x-api-key' })] });
    const { run, records } = job();
    expect(await run(server.url, BATCH)).toMatchObject({ code: 1, stderr: expect.stringMatching(/invalid x-api-key/) });
    expect([server.calls, records()]).toEqual([['create', 'create'], []]);
  });

  it('waits for a batch to end when the queue has no room for the next', async () => {
    const full = failing(429, { type: 'rate_limit_error', message: 'The queue is full' });
    const server = await serveBatches({ create: [undefined, full], poll: [failing(401, { message: 'No' })] });
    const { run, results, cwd } = job();
    await run(server.url, BATCH);
    appendFileSync(join(cwd, 'rows.csv'), 'd,Graz\n');
    expect((await run(server.url, [...BATCH, '--retries', '0'])).code).toBe(0);
    expect(server.calls.slice(2)).toEqual(['create', 'poll', 'results', 'create', 'poll', 'results']);
    expect(texts(results())).toEqual([...ALL, 'In Graz']);
  });

  it('fetches results again that were cut, cleanly or not, and writes no row twice', async () => {
    const atLineEnd = (response, usual) => response.end(usual().split('\n')[0]);
    const midLine = (response, usual) => response.end(usual().slice(0, -20));
    const server = await serveBatches({ results: [atLineEnd, midLine] });
    const { run, results } = job();
    expect((await run(server.url, BATCH)).code).toBe(0);
    expect([server.calls.length, texts(results())]).toEqual([5, ALL]);
  });

  it('keeps the record of a batch that the API does not know, and says how to give it up', async () => {
    const server = await serveBatches({ poll: [failing(404, { type: 'not_found_error', message: 'No such batch' })] });
    const { run, records } = job();
    const { code, stderr } = await run(server.url, BATCH);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`delete ${records()[0]}`)]);
  });

  it('shows a batch with its first request under --dry-run', async () => {
    const { run, records } = job();
    const { stdout, stderr } = await run('http://127.0.0.1:1', [...BATCH, '--dry-run']);
    expect([rowIn(JSON.parse(stdout).requests[0].params).id, records()]).toEqual(['a', []]);
    expect(stderr).toContain('POST http://127.0.0.1:1/v1/messages/batches with 3 requests');
  });
});

describe('polling', () => {
  it.each([
    ['as retry-after says', { 'retry-after': '10' }, '30s (x|)'],
    ['ever more rarely when it says nothing', {}, '7s (x|)'],
  ])('asks %s', (_, headers, expected) =>
    marbles(({ expectObservable }) => {
      const statuses = ['in_progress', 'in_progress', 'canceling', 'ended'];
      const json = () => defer(() => of({ headers, body: { processing_status: statuses.shift() } }));
      expectObservable(ended({ json }, 'id', {})).toBe(expected, { x: expect.anything() });
    }),
  );
});

describe('splitting', () => {
  async function bodiesOf(count, text, caps?) {
    const rows = Array.from({ length: count }, (_, at) => ({ digest: String(at).padStart(24, '0') }));
    const bodies = [];
    for await (const { requests } of split(rows, { requestFor: () => ({ text }) }, caps)) bodies.push({ requests });
    return bodies;
  }

  it('puts at most 100,000 requests in a batch', async () =>
    expect((await bodiesOf(100_001, '')).map(({ requests }) => requests.length)).toEqual([100_000, 1]));

  it('counts the bytes of the body, and not its characters', async () => {
    const bodies = await bodiesOf(10, '€'.repeat(100), { requests: 100, bytes: 1200 });
    expect(bodies.map(({ requests }) => requests.length)).toEqual([3, 3, 3, 1]);
    expect(Buffer.byteLength(JSON.stringify(bodies[0]))).toBeLessThanOrEqual(1200);
  });
});
