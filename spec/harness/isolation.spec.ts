// A client cannot outlive the harness or fill its memory, and the user's settings cannot change a verdict.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runClient } from '../../src/harness/run-client.js';
import { CLI, folder } from '../support/cli.js';
import { until } from '../support/server.js';
import { harness, hasEnded, LONDON, mutant, recording, start } from './support.js';

jest.setTimeout(180_000);

const pidsIn = (file) => (existsSync(file) ? (readFileSync(file, 'utf8').match(/\d+(?=\n)/g) ?? []) : []).map(Number);

describe('a child that the client leaves behind', () => {
  it.each(['', '>/dev/null 2>&1'])('neither fails check nor outlives it: sleep %s &', async (redirection) => {
    const cwd = folder({ 'client.cjs': mutant() });
    const line = `sleep 300 ${redirection} & echo $! >>pids; exec "$0" client.cjs`;
    const { code, stdout } = await harness(['check', '--', 'sh', '-c', line, process.execPath], { cwd });
    expect({ code, stdout }).toMatchObject({ code: 0 });
    expect(pidsIn(join(cwd, 'pids'))).toHaveLength(12);
    await Promise.all(pidsIn(join(cwd, 'pids')).map(hasEnded));
  });

  it('does not outlive bench, from a build or a run', async () => {
    const pids = join(folder(), 'pids');
    const line = `sleep 300 >/dev/null 2>&1 & echo $! >>${pids}`;
    const cwd = folder({ 'meta.env': `NAME=A\nROLE=limit\nRUNTIME=sh\nARTIFACT=a.sh\nBUILD='${line}'`, 'a.sh': line });
    expect(await harness(['bench', '.', '--runs', '1'], { cwd })).toMatchObject({ code: 0 });
    expect(pidsIn(pids).length).toBeGreaterThan(1);
    await Promise.all(pidsIn(pids).map(hasEnded));
  });
});

describe.each([
  ['check', []],
  ['replay', [LONDON]],
  ['record', ['recordings']],
])('%s', (command, args) =>
  it.each([
    ['SIGHUP', 129],
    ['SIGTERM', 143],
  ])('ends its client and the children of that client on %s', async (signal, code) => {
    const cwd = folder();
    const line = 'sleep 300 & printf "%s\\n" $$ $! >>pids; wait';
    const { child, ended } = await start([command, ...args, '--', 'sh', '-c', line], { cwd });
    await until(
      () => pidsIn(join(cwd, 'pids')).length >= 2,
      () => 'the start of the client',
    );
    child.kill(signal);
    expect(await ended).toMatchObject({ code });
    await Promise.all(pidsIn(join(cwd, 'pids')).map(hasEnded));
  }),
);

describe('a client is stopped before it fills the memory, when it sends', () => {
  const SOURCE = `
    const headers = { 'x-api-key': 'k', 'anthropic-version': '2023-06-01', 'content-type': 'application/json' };
    const open = (onResponse) =>
      require('http').request(process.env.ANTHROPIC_BASE_URL + '/v1/messages', { method: 'POST', headers }, onResponse);
    const body = (size) => JSON.stringify({ model: 'm', max_tokens: 1, messages: [{ role: 'user', content: 'x'.repeat(size) }] });
    const loop = (size) => open((response) => response.resume().on('end', () => loop(size))).end(body(size));
    const pour = (request) => request.write(Buffer.alloc(1e5), () => pour(request));`;
  const TOO_MUCH = 'was stopped after 32 MB of requests and replies';

  it.each([
    ['large requests in a loop', 'loop(1e5)', 0, TOO_MUCH, 330],
    ['small requests in a loop', 'loop(1)', 0, 'was stopped after 1000 requests', 1010],
    ['requests for large replies', 'loop(1)', 1e6, TOO_MUCH, 40],
    ['a request that never ends', 'pour(open())', 0, TOO_MUCH, 0],
  ])('%s', async (_, call, replySize, reason, mostKept) => {
    const dir = () => recording([], { chunks: [{ delay_ms: 0, data: 'x'.repeat(replySize) }] });
    const client = { command: [process.execPath, '-e', `${SOURCE} ${call}`], env: {} };
    const { exit, exchanges } = await runClient(client, { dir });
    expect(exit).toBe(reason);
    expect(exchanges.length).toBeLessThanOrEqual(mostKept);
  });
});

describe("the user's default.flags", () => {
  const home = () => folder({ '.claude-rx/default.flags': '--no-tools\n', 'packages/needed': '' });

  it('does not change the verdict of check, and the rest of the home folder is there and stays', async () => {
    const HOME = home();
    const line = 'test -f ~/packages/needed && test ! -e ~/.claude-rx/default.flags && exec "$@"';
    const args = ['check', '--', 'sh', '-c', line, 'sh', process.execPath, CLI];
    expect(await harness(args, { cwd: folder(), env: { HOME } })).toMatchObject({ code: 0 });
    expect(existsSync(join(HOME, 'packages/needed'))).toBe(true);
  });

  it('is hidden from bench by an empty home folder', async () => {
    // Without HOME, a client would find the real home folder in the system's list of users.
    const cwd = folder({
      'meta.env': 'NAME=A\nROLE=limit\nRUNTIME=sh\nARTIFACT=a.sh',
      'a.sh': 'test -d "$HOME" && test -z "$(ls -A "$HOME")"',
    });
    expect(await harness(['bench', '.', '--runs', '1'], { cwd, env: { HOME: home() } })).toMatchObject({ code: 0 });
  });
});
