// Usage: npm run soak
// 1,000 conversations at once and then 10,000 in a row, against a server that spoils one request in ten.
import { ClaudeError, converse, createTransport, text } from 'claude-rx';
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastValueFrom, toArray } from 'rxjs';

const MAX_GROWTH_BYTES = 1_000_000;
const tools = [{ name: 'repeat', run: async ({ word }) => word }];

const sockets = new Set();
subscribe('undici:client:connected', ({ socket }) => sockets.add(socket.once('close', () => sockets.delete(socket))));
// Node warns when listeners pile up on one emitter.
process.on('warning', assert.fail);

const server = fork(new URL('soak-server.mjs', import.meta.url));
const [port] = await once(server, 'message');
const connect = (idleTimeoutMs) =>
  createTransport({ apiKey: 'dummy', baseUrl: `http://127.0.0.1:${port}`, idleTimeoutMs });

async function converseAs(id, transport, tally) {
  const request = { model: 'soak', max_tokens: 1, messages: [{ role: 'user', content: `#${id}` }] };
  const answer$ = converse(transport, request, { tools, maxRetryDelayMs: 1 }).pipe(text(), toArray());
  const outcome = await lastValueFrom(answer$).then(
    (pieces) => (assert.equal(pieces.join(''), `Answer #${id}`), 'right answer'),
    (error) => (assert.ok(error instanceof ClaudeError, error), `${error.kind} error`),
  );
  tally[outcome] = (tally[outcome] ?? 0) + 1;
}

async function settledHeap() {
  await sleep(1200);
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

async function assertNothingLeft(tally, total) {
  // Idle connections are kept for reuse. Any that outlives the server's closing of those is a leak.
  server.send('close idle connections');
  await sleep(1200);
  assert.equal(sockets.size, 0, 'sockets left');
  assert.deepEqual(
    process.getActiveResourcesInfo().filter((kind) => /Timeout|Immediate|TCP/.test(kind)),
    [],
  );
  assert.ok(tally['right answer'] > total * 0.8, 'too few answers');
}

const atOnce = {};
const patient = connect(5000);
await Promise.all(Array.from({ length: 1000 }, (_, id) => converseAs(id, patient, atOnce)));
await assertNothingLeft(atOnce, 1000);
console.log('1,000 at once:', atOnce);

const inRow = {};
const heaps = [];
const hasty = connect(30);
for (let id = 1; id <= 10_000; id++) {
  await converseAs(id, hasty, inRow);
  if (id % 2000 === 0) heaps.push(await settledHeap());
}
await assertNothingLeft(inRow, 10_000);
console.log('10,000 in a row:', inRow);
console.log('Heap after each 2,000, in MB:', heaps.map((bytes) => (bytes / 1e6).toFixed(2)).join(', '));
assert.ok(heaps.at(-1) - heaps[0] < MAX_GROWTH_BYTES, 'the heap grew');
console.log('No socket, timer or listener is left.');
server.disconnect();
