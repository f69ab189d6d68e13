// Usage: node bench/library/transfers.mjs, after a build.
// Moves 256 MB through claude-rx/api in each way, and prints the peak memory of each process as a Markdown table.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const SIZE = 256e6;
/** The most that a batch can hold. The client remembers the id of each, so that a retry repeats none. */
const RESULTS = 100_000;
const MOST_MEGABYTES = 150;

function* results() {
  const message = { role: 'assistant', content: [{ type: 'text', text: 'word '.repeat(SIZE / RESULTS / 5) }] };
  const result = JSON.stringify({ type: 'succeeded', message });
  for (let row = 0; row < RESULTS; row++) yield `{"custom_id":"${`${row}`.padStart(64, '0')}","result":${result}}\n`;
}

function* content() {
  const chunk = Buffer.alloc(64_000, 'x');
  for (let sent = 0; sent < SIZE; sent += chunk.length) yield chunk;
}

// All of its answers are synthetic.
const server = createServer(async (request, response) => {
  let received = 0;
  for await (const { length } of request) received += length;
  if (request.url.endsWith('/results')) Readable.from(results()).pipe(response);
  else if (request.url.endsWith('/content')) Readable.from(content()).pipe(response);
  else response.end(JSON.stringify({ id: 'x', size_bytes: received, processing_status: 'ended' }));
});
await once(server.listen(0, '127.0.0.1'), 'listening');

const folder = mkdtempSync(join(tmpdir(), 'claude-rx-'));
process.on('exit', () => rmSync(folder, { recursive: true }));
const path = join(folder, 'upload');
writeFileSync(path, '');
truncateSync(path, SIZE);

const client = fileURLToPath(new URL('transfer.mjs', import.meta.url));
console.log('| 256 MB through | Peak memory |\n| --- | ---: |');
for (const call of ['batches.results', 'files.download', 'files.upload']) {
  const args = [client, call, `http://127.0.0.1:${server.address().port}`, path];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: {} });
  const { bytes, megabytes } = JSON.parse(stdout);
  if (bytes < SIZE) throw new Error(`${call} moved only ${bytes} bytes`);
  console.log(`| \`${call}\` | ${megabytes.toFixed(0)} MB |`);
  if (megabytes >= MOST_MEGABYTES) process.exitCode = 1;
}
if (process.exitCode) console.error(`A call needed ${MOST_MEGABYTES} MB or more.`);
server.close();
