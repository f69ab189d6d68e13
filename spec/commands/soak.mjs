// Usage: npm run soak
// Conversations at once and in a row, against servers that spoil one request in ten, that close each connection, and
// that forget idle ones.
import { ClaudeError, converse, createTransport, text } from 'claude-rx';
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastValueFrom, toArray } from 'rxjs';

const MAX_GROWTH_BYTES = 1_000_000;
const MOST_IDLE = 128;
const tools = [{ name: 'repeat', run: async ({ word }) => word }];

const sockets = new Set();
subscribe('undici:client:connected', ({ socket }) => sockets.add(socket.once('close', () => sockets.delete(socket))));
// Node warns when listeners pile up on one emitter.
process.on('warning', assert.fail);

/** Runs `scenario` against a new server, and checks that nothing is left. Returns how its conversations ended. */
async function soak(title, { manner = 'spoiling', idleTimeoutMs, maxRetries }, scenario) {
  const server = fork(new URL('soak-server.mjs', import.meta.url), [manner]);
  const [port] = await once(server, 'message');
  const transport = createTransport({ apiKey: 'dummy', baseUrl: `http://127.0.0.1:${port}`, idleTimeoutMs });
  const outcomes = [];
  const talk = async (id) => outcomes.push(await converseAs(id, transport, maxRetries));
  const order = (what) => {
    server.send(what);
    return once(server, 'message');
  };

  console.log(title);
  await scenario(talk, order);
  // Idle connections are kept for reuse. Any that outlives the server's closing of those is a leak.
  await order('close idle connections');
  await assertNothingLeft();
  server.disconnect();

  const tally = {};
  for (const outcome of outcomes) tally[outcome] = (tally[outcome] ?? 0) + 1;
  console.log('  Outcomes:', tally);
  assert.ok(tally['right answer'] > outcomes.length * 0.8, 'too few answers');
  return tally;
}

function converseAs(id, transport, maxRetries) {
  const request = { model: 'soak', max_tokens: 1, messages: [{ role: 'user', content: `#${id}` }] };
  const answer$ = converse(transport, request, { tools, maxRetries, maxRetryDelayMs: 1 }).pipe(text(), toArray());
  return lastValueFrom(answer$).then(
    (pieces) => (assert.equal(pieces.join(''), `Answer #${id}`), 'right answer'),
    (error) => (assert.ok(error instanceof ClaudeError, error), `${error.kind} error`),
  );
}

async function assertNothingLeft() {
  await sleep(1200);
  assert.equal(sockets.size, 0, 'sockets left');
  assert.deepEqual(
    process.getActiveResourcesInfo().filter((kind) => /Timeout|Immediate|TCP/.test(kind)),
    [],
  );
}

function atOnce(count, talk) {
  return Promise.all(Array.from({ length: count }, (_, id) => talk(id)));
}

async function inRow(count, talk) {
  const heaps = [];
  for (let id = 1; id <= count; id++) {
    await talk(id);
    if (id % (count / 5) === 0) heaps.push(await settledHeap());
  }
  console.log('  Heap after each fifth, in MB:', heaps.map((bytes) => (bytes / 1e6).toFixed(2)).join(', '));
  assert.ok(heaps.at(-1) - heaps[0] < MAX_GROWTH_BYTES, 'the heap grew');
}

async function settledHeap() {
  await sleep(1200);
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

await soak('1,000 at once', { idleTimeoutMs: 5000 }, (talk) => atOnce(1000, talk));

await soak('10,000 in a row', { idleTimeoutMs: 30 }, (talk) => inRow(10_000, talk));

await soak('5,000 in a row, with each connection closed', { manner: 'closing', idleTimeoutMs: 30 }, (talk) =>
  inRow(5000, talk),
);

// With one retry, a conversation fails if that retry takes a second forgotten socket.
const forgetful = { manner: 'forgetting', idleTimeoutMs: 5000, maxRetries: 1 };
const tally = await soak('Bursts, whose idle connections are forgotten', forgetful, async (talk, order) => {
  await atOnce(1000, talk);
  await sleep(1200);
  assert.equal(sockets.size, MOST_IDLE, 'idle sockets after a burst');
  for (let round = 0; round < 5; round++) {
    await order('forget');
    await atOnce(5, talk);
    await atOnce(100, talk);
  }
});
assert.deepEqual(tally, { 'right answer': 1525 });

console.log('No socket, timer or listener is left.');
