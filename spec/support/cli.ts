import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { until } from './server.js';

export const CLI = resolve(__dirname, '../../dist/claude-rx.cjs');
/** The built client: the compiled executable if CLAUDE_RX_EXECUTABLE names one, and otherwise Node with the file. */
const EXECUTABLE = process.env.CLAUDE_RX_EXECUTABLE;
const PROGRAM = EXECUTABLE ? [resolve(EXECUTABLE)] : [process.execPath, CLI];
/** For a spec that is about the files for Node alone. */
export const itOnNode = EXECUTABLE ? it.skip : it;
export const KEY = 'sk-ant-dummy-0123456789';

const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

/** A folder that lives for one test, with the given files in it. */
export function folder(files = {}) {
  const path = mkdtempSync(join(tmpdir(), 'claude-rx-'));
  // A client whose terminal has just closed may still be saving.
  cleanUps.push(() => rm(path, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), contents);
  }
  return path;
}

function start(command, args, url, { env = {}, cwd = undefined }) {
  // Detached, so that it has no controlling terminal even when the tests do.
  const child = spawn(command, args, {
    cwd,
    detached: true,
    env: { PATH: process.env.PATH, HOME: folder(), ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url, ...env },
  });
  cleanUps.push(() => child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  child.stdin.on('error', () => undefined);
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  return { child, output, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
}

/** Starts the built client. `stdin: null` leaves its stdin open. */
export function launch(url, args = [], { stdin = '', program = undefined, ...options } = {}) {
  const [command, ...leading] = program ? [process.execPath, program] : PROGRAM;
  const running = start(command, [...leading, ...args], url, options);
  if (stdin !== null) running.child.stdin.end(stdin);
  return running;
}

export const cli = (url, args?, options?) => launch(url, args, options).ended;

/** The built client, for a shell. */
export const COMMAND = PROGRAM.map((word) => `'${word}'`).join(' ');

/** Runs a shell line in which `claude-rx` is the built client. */
export const shell = (url, line, options = {}) =>
  start('sh', ['-c', line.replaceAll('claude-rx', COMMAND)], url, options).ended;

/** Node cannot open a pseudo-terminal, so these specs borrow util-linux's `script`. CI must have it. */
export const describeOnTerminal =
  process.env.CI || /util-linux/.test(spawnSync('script', ['--version']).stdout) ? describe : describe.skip;

/** Runs a shell line on a real pseudo-terminal. `sees` waits for text that comes after what it last saw. */
export function terminal(url, line, options = {}) {
  const command = `stty cols 200 rows 24; ${line.replaceAll('claude-rx', `exec ${COMMAND}`)}`;
  const { child, output, ended } = start('script', ['-qefc', command, '/dev/null'], url, options);
  let from = 0;
  return {
    ended,
    output,
    hangUp: () => child.kill('SIGKILL'),
    type: (keys) => child.stdin.write(keys),
    sees: async (text) => {
      await until(
        () => output.stdout.includes(text, from),
        () => `${text} in ${JSON.stringify(output.stdout.slice(from))}`,
      );
      from = output.stdout.indexOf(text, from) + text.length;
    },
  };
}

/** Starts a chat, and returns its terminal with `say`, which enters a line and waits for a text and the next prompt. */
export async function chatting(url, args = '', options = {}) {
  const screen = terminal(url, `claude-rx ${args}`, options);
  const invited = () => screen.sees('\x1b[0J> ');
  await invited();
  const say = async (line, expected = '') => {
    screen.type(`${line}\r`);
    await screen.sees('\n');
    await screen.sees(expected);
    await invited();
  };
  return { ...screen, say };
}

/** The first text of each turn of a request. */
export const texts = ({ body }) => body.messages.map(({ content }) => content[0].text ?? content);

/** Matches a stderr that is one line of ours, which holds `pattern`. */
export const oneLine = (pattern) => expect.stringMatching(new RegExp(`^claude-rx: [^\\n]*${pattern}[^\\n]*\\n$`));
