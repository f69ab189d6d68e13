import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import ts from 'typescript';
import { reply, thinking, toolCall } from '../../src/testing/index.js';
import { harness } from '../harness/support.js';
import { cli } from '../support/cli.js';
import { failing, serve, SSE, stalling } from '../support/server.js';
import { call, close, delta, finish, json, open, sse, start, textBlock, words } from '../support/wire.js';

const ROOT = resolve(__dirname, '../..');
const FOLDER = join(ROOT, 'examples/smallest');
const read = (...path) => readFileSync(join(...path), 'utf8');
const SOURCE = read(FOLDER, 'client.ts');

describe('the source of the smallest client', () => {
  it('has at most 100 lines, blank lines and comments aside', () => {
    const code = SOURCE.split('\n').filter((line) => !/^\s*(\/\/.*|\/\*\*.*\*\/)?$/.test(line));
    expect(code.length).toBeLessThanOrEqual(100);
    expect(SOURCE).not.toContain('prettier-ignore');
  });

  it('imports rxjs, undici and Node, and nothing else', () => {
    const imported = ts.preProcessFile(SOURCE, true, true).importedFiles.map(({ fileName }) => fileName);
    expect(imported.filter((name) => !name.startsWith('node:'))).toEqual(['rxjs', 'undici']);
  });

  it('is quoted word for word in the README', () => {
    const [pipeline] = /^function converse.*?^}\n/ms.exec(SOURCE);
    expect(read(ROOT, 'README.md')).toContain(`\`\`\`typescript\n${pipeline}\`\`\``);
  });

  it('pins the versions that these specs build it with', () => {
    const { dependencies, devDependencies } = JSON.parse(read(FOLDER, 'package.json'));
    const installed = (name) => JSON.parse(read(ROOT, 'node_modules', name, 'package.json')).version;
    const expected = Object.fromEntries(['rxjs', 'undici', 'esbuild'].map((name) => [name, installed(name)]));
    expect({ ...dependencies, ...devDependencies }).toEqual(expected);
  });

  it('has a meta.env that bash sources, and that names the folder, the source and what the image runs', () => {
    const script = 'set -eu; . ./meta.env; echo "$NAME $KIND $SOURCE $RUNTIME $ARTIFACT"';
    const entrypoint = JSON.parse(/^ENTRYPOINT (.*)/m.exec(read(FOLDER, 'Dockerfile'))[1]);
    const { stdout } = spawnSync('bash', ['-c', script], { cwd: FOLDER, encoding: 'utf8' });
    expect(stdout).toBe(`smallest interpreted client.ts ${entrypoint.join(' ')}\n`);
  });
});

describe('the smallest client', () => {
  let scratch;
  let program;

  // Its own build script runs on the root's packages, so that the specs need no registry.
  beforeAll(() => {
    scratch = mkdtempSync(join(tmpdir(), 'claude-rx-'));
    program = join(scratch, 'dist/client.cjs');
    for (const file of ['client.ts', 'package.json']) copyFileSync(join(FOLDER, file), join(scratch, file));
    symlinkSync(join(ROOT, 'node_modules'), join(scratch, 'node_modules'));
    execFileSync('npm', ['run', 'build'], { cwd: scratch, stdio: 'pipe' });
    rmSync(join(scratch, 'node_modules'));
  }, 60_000);
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  const run = (url, env = {}) => cli(url, [], { program, stdin: 'Hi', env });
  async function ask(...turns) {
    const server = await serve(turns);
    return { outcome: await run(server.url), server, sent: server.requests.at(-1).body.messages };
  }

  it('passes every point that the harness can check', async () => {
    const { code, stdout } = await harness(['check', '--', process.execPath, program]);
    expect(stdout.match(/\bpass\b/g)).toHaveLength(6);
    expect(code).toBe(0);
  });

  it('echoes signed thinking, leaves out blank text, and keeps its one connection', async () => {
    const first = reply(thinking('Hmm.'), '', toolCall('local_time', { timezone: 'UTC' }));
    const { outcome, server, sent } = await ask(first, reply('Noon.'));
    expect(sent[1].content).toEqual([
      { type: 'thinking', thinking: 'Hmm.', signature: 'signature' },
      call('local_time', { input: { timezone: 'UTC' } }),
    ]);
    expect(outcome).toEqual({ code: 0, stdout: 'Noon.\n', stderr: '' });
    expect(server.connections).toBe(1);
  });

  it('answers an unknown zone with an error result, and the call beside it with the time', async () => {
    const calls = ['Mars/Olympus', 'Asia/Kolkata'].map((timezone, at) =>
      toolCall('local_time', { timezone }, `t${at}`),
    );
    const { sent } = await ask(reply(...calls), reply('Done.'));
    expect(sent[2].content).toEqual([
      { type: 'tool_result', tool_use_id: 't0', content: expect.stringContaining('Mars/Olympus'), is_error: true },
      { type: 'tool_result', tool_use_id: 't1', content: expect.stringContaining('+05:30') },
    ]);
  });

  it('echoes an empty input as an object, and answers it with an error result', async () => {
    const first = [start(), open(0, call('local_time')), json(0, ''), close(0), ...finish('tool_use')];
    const { sent } = await ask(first, reply('Done.'));
    expect(sent[1].content).toEqual([call('local_time')]);
    expect(sent[2].content).toMatchObject([{ is_error: true }]);
  });

  it('runs no call that max_tokens cut short', async () => {
    const { outcome, server } = await ask([start(), open(0, call('x')), json(0, '{"ti'), ...finish('max_tokens')]);
    expect(outcome).toEqual({ code: 0, stdout: '', stderr: '' });
    expect(server.requests).toHaveLength(1);
  });

  it('adds no newline to a reply that ends with one', async () => {
    expect((await ask(reply('One\n'))).outcome.stdout).toBe('One\n');
  });

  it('reads lines that end with CRLF, and does not end one at U+2028', async () => {
    const body = sse(reply('a\u2028b')).replaceAll('\n', '\r\n');
    const { outcome } = await ask((response) => response.writeHead(200, SSE).end(body));
    expect(outcome.stdout).toBe('a\u2028b\n');
  });

  const begun = [start(), open(0, textBlock()), words(0, 'Half')];
  const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };

  it('prints nothing of a delta that it does not know', async () => {
    const { outcome } = await ask([...begun, delta(0, { type: 'new_delta', text: '?' }), ...finish('end_turn')]);
    expect(outcome.stdout).toBe('Half\n');
  });

  it.each([
    ['an error event, while the body is still open', stalling([...begun, overloaded]), 'Overloaded'],
    ['a body that ends before message_stop', reply('Half').slice(0, -1), 'The reply was cut short.'],
    [
      'a broken connection',
      (response) => response.writeHead(200, SSE).write(sse(begun), () => response.destroy()),
      'closed',
    ],
    ['an error status', failing(529, overloaded.error), 'Overloaded'],
    ['an error status with no JSON', (response) => response.writeHead(502).end('<html>'), 'status 502'],
  ])('fails with one line on %s', async (_, turn, message) => {
    const { outcome } = await ask(turn);
    expect(outcome.stderr.split('\n')).toEqual([expect.stringContaining(message), '']);
    expect(outcome.code).toBe(1);
  });

  it('asks for a missing key, and sends nothing', async () => {
    const server = await serve([reply('Hello')]);
    const outcome = await run(server.url, { ANTHROPIC_API_KEY: '' });
    expect(outcome).toEqual({ code: 1, stdout: '', stderr: 'Set ANTHROPIC_API_KEY to your API key.\n' });
    expect(server.requests).toEqual([]);
  });

  it('keeps the path of a base URL that ends with a slash', async () => {
    const server = await serve([reply('Hello')]);
    await run(`${server.url}/gateway/`);
    expect(server.requests).toMatchObject([{ url: '/gateway/v1/messages' }]);
  });
});
