// Usage: npm run conformance -- DIR
// Sends each recorded response through the built library, cut into chunks in several ways, and through the built
// program over a socket. A reply must fold to `expected`, and an error must come out with its message.
import { createTransport, errorsAsEvents, stream } from 'claude-rx';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { lastValueFrom, toArray } from 'rxjs';

const NODE_FILE = fileURLToPath(new URL('../../dist/claude-rx.cjs', import.meta.url));
const { CLAUDE_RX_EXECUTABLE: executable } = process.env;
const [COMMAND, ...PROGRAM] = executable ? [executable] : [process.execPath, NODE_FILE];
const REQUEST = { model: 'recorded', max_tokens: 1, messages: [{ role: 'user', content: 'recorded' }] };

function inChunks(sizeOf) {
  return ({ status, headers, body }) => {
    const bytes = Buffer.from(body);
    function* chunks() {
      for (let at = 0, count = 0; at < bytes.length; count++) yield bytes.subarray(at, (at += sizeOf(count)));
    }
    const fetch = async () => new Response(ReadableStream.from(chunks()), { status, headers });
    const event$ = stream(createTransport({ fetch }), REQUEST, { maxRetries: 0 });
    return lastValueFrom(event$.pipe(errorsAsEvents(), toArray()));
  };
}

async function throughProgram({ status, headers, body }) {
  const server = createServer((_, response) => response.writeHead(status, headers).end(body));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  // A home with no files, so that the user's default.flags is not read.
  const env = {
    HOME: devNull,
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
  };
  const args = [...PROGRAM, '--json', '--retries=0', '--max-turns=1', '-n', 'recorded'];
  const stdout = await new Promise((resolve) =>
    execFile(COMMAND, args, { env, maxBuffer: Infinity }, (_, output) => resolve(output)),
  );
  server.close();
  return stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

const WAYS = {
  whole: inChunks(() => Infinity),
  'one byte at a time': inChunks(() => 1),
  'uneven chunks': inChunks((count) => 1 + ((count * 37) % 211)),
  '1 KiB chunks': inChunks(() => 1024),
  'the program': throughProgram,
};

function complaint({ status, body, expected }, events) {
  const { error } = events.at(-1) ?? {};
  if (status !== 200) {
    const right = error?.status === status && error.message === JSON.parse(body).error.message;
    return right ? undefined : `expected the recorded error, got ${JSON.stringify(error)}`;
  }
  if (error) return error.message;
  const message = events.find(({ type }) => type === 'turn_end')?.message ?? {};
  const differing = Object.keys({ ...message, ...expected }).filter(
    (key) => !isDeepStrictEqual(message[key], expected[key]),
  );
  return differing.length > 0 ? `differs in ${differing.join(', ')}` : undefined;
}

function exchangesOf(path) {
  const { exchanges } = JSON.parse(new TextDecoder().decode(readFileSync(path)));
  if (!Array.isArray(exchanges)) throw new Error('it has no exchanges');
  return exchanges;
}

const [folder] = process.argv.slice(2);
if (!folder) throw new Error('Usage: npm run conformance -- DIR');
let [passed, failed] = [0, 0];
const fail = (where, why) => console.log(`FAIL ${++failed}: ${where}: ${why}`);
for (const name of readdirSync(folder).filter((file) => file.endsWith('.json'))) {
  try {
    for (const [at, exchange] of exchangesOf(join(folder, name)).entries()) {
      for (const [way, eventsOf] of Object.entries(WAYS)) {
        const why = complaint(exchange, await eventsOf(exchange));
        if (why) fail(`${name}, exchange ${at + 1}, ${way}`, why);
        else passed++;
      }
    }
  } catch (error) {
    fail(name, error.message);
  }
}
console.log(`conformance: ${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 || passed === 0 ? 1 : 0;
