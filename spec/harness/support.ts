import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { reply } from '../../src/testing/index.js';
import { folder, launch } from '../support/cli.js';
import { serve, SSE, until } from '../support/server.js';
import { sse } from '../support/wire.js';

export const LONDON = resolve(__dirname, '../../fixtures/london');
const HARNESS = resolve(__dirname, '../../dist/claude-rx-harness.cjs');
const FLOOR = readFileSync(resolve(__dirname, '../../bench/node-http/client.cjs'), 'utf8');

/** Starts the built harness. Its own ANTHROPIC_BASE_URL is `upstream`, or else a server with a telltale answer. */
export async function start(args, { upstream = undefined, ...options } = {}) {
  const url = upstream ?? (await serve([reply('The client went past the harness')])).url;
  return launch(url, args, { program: HARNESS, ...options });
}

export const harness = async (args, options?) => (await start(args, options)).ended;

/** Starts `replay` or `record` with no client, and waits for its URL. */
export async function listening(args, options?) {
  const { child, output, ended } = await start(args, options);
  await until(
    () => output.stdout.endsWith('\n'),
    () => `a URL, after ${output.stderr}`,
  );
  return { url: output.stdout.trim(), output, stop: () => (child.kill('SIGTERM'), ended) };
}

/** The source of a correct client with one passage replaced. */
export function mutant(from = '', to = '') {
  expect(FLOOR).toContain(from);
  return FLOOR.replace(from, () => to);
}

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where nothing reaps it, as in many containers.
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const hasEnded = (pid) =>
  until(
    () => !isRunning(pid),
    () => `the end of process ${pid}`,
  );

export const oneLine = (text) => expect.stringMatching(new RegExp(`^claude-rx-harness: [^\\n]*${text}[^\\n]*\\n$`));

/** A synthetic recording of a reply in one chunk. */
export const recording = (events, fields = {}) => ({
  synthetic: true,
  status: 200,
  headers: SSE,
  chunks: [{ delay_ms: 0, data: sse(events) }],
  ...fields,
});

/** A folder of recordings, given by name without `.json`. */
export const recordings = (files) =>
  folder(Object.fromEntries(Object.entries(files).map(([name, value]) => [`${name}.json`, JSON.stringify(value)])));

export const user = (content) => ({ role: 'user', content });
export const assistant = (content) => ({ role: 'assistant', content });

/** The messages of a conversation in which each prompt but the last has been answered. */
export const asking = (...prompts) => prompts.flatMap((prompt) => [assistant('OK'), user(prompt)]).slice(1);

/** Posts a valid request with some of it changed. A header that is `undefined` is left out. */
export function post(url, { headers = {}, path = '/v1/messages', raw = undefined, ...fields } = {}) {
  const all = {
    'x-api-key': 'dummy',
    'anthropic-version': '2023-06-01',
    'content-type': 'application/json',
    ...headers,
  };
  return fetch(url + path, {
    method: 'POST',
    headers: Object.entries(all).filter(([, value]) => value !== undefined),
    body:
      raw ?? JSON.stringify({ model: 'claude-test', max_tokens: 9, stream: true, messages: asking('Hi'), ...fields }),
  });
}

/** The body of the answer to `post`. */
export const answer = async (url, request?) => (await post(url, request)).text();
