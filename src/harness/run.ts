import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { quote, reasonOf } from './terminal.js';

/** A program to start: its words, its whole environment and its folder. */
export interface Program {
  readonly command: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

/** What a program is given, and how long it may take. */
export interface RunOptions {
  readonly input?: string;
  /** Default: one minute. */
  readonly timeoutMs?: number;
  /** Called with all of stdout so far, whenever it grows. */
  readonly onStdout?: (stdout: string) => void;
}

/** How a program ended. Times are those of `performance.now()`. */
export interface Outcome {
  /** The exit code, or what ended the program in its place. */
  readonly exit: number | string;
  readonly stdout: string;
  readonly stderr: string;
  readonly spawnedAt: number;
  readonly exitedAt: number;
}

const MAX_OUTPUT_CHARACTERS = 16_000_000;
const running = new Set<ChildProcess>();

/** Runs a program to its end, stopping it and its children if it hangs or floods. Rejects if it cannot start. */
export async function run({ command, env, cwd }: Program, options: RunOptions = {}): Promise<Outcome> {
  const { input = '', timeoutMs = 60_000, onStdout } = options;
  const [program = '', ...args] = command;
  const spawnedAt = performance.now();
  // A group of its own lets us stop a whole shell pipeline.
  const child = spawn(program, args, { env, cwd, detached: process.platform !== 'win32' });
  const output = { stdout: '', stderr: '' };
  let exitedAt = spawnedAt;
  let stoppedFor: string | undefined;

  function stop(reason: string): void {
    stoppedFor ??= reason;
    killGroup(child);
    child.stdout.destroy();
    child.stderr.destroy();
  }
  function collect(stream: Readable, name: keyof typeof output): void {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output[name] += text;
      if (output[name].length > MAX_OUTPUT_CHARACTERS) stop(`was stopped for flooding ${name}`);
      else if (name === 'stdout') onStdout?.(output.stdout);
    });
  }
  const timer = setTimeout(stop, timeoutMs, `was stopped after ${timeoutMs / 1000} s`);
  running.add(child);
  collect(child.stdout, 'stdout');
  collect(child.stderr, 'stderr');
  // A program may exit without reading its input.
  child.stdin.on('error', () => undefined).end(input);
  child.once('exit', () => (exitedAt = performance.now()));

  try {
    await once(child, 'close');
    return { exit: stoppedFor ?? child.exitCode ?? `was ended by ${child.signalCode}`, ...output, spawnedAt, exitedAt };
  } catch (error) {
    throw new Error(`cannot run ${program}: ${reasonOf(error)}`, { cause: error });
  } finally {
    clearTimeout(timer);
    running.delete(child);
  }
}

function killGroup(child: ChildProcess): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
  } catch {
    // The group is gone, or this system has no groups.
    child.kill('SIGKILL');
  }
}

/** How a program ended, as words that follow its name. */
export function describeExit({ exit, stderr }: Outcome): string {
  const ending = typeof exit === 'number' ? `exited with ${exit}` : exit;
  return stderr.trim() ? `${ending} and said ${quote(stderr.trim())}` : ending;
}

/** Makes the programs that the harness runs end with it, also when a signal ends it. */
export function exitOnSignals(): void {
  process.once('exit', () => running.forEach(killGroup));
  process.once('SIGHUP', () => process.exit(129));
  process.once('SIGINT', () => process.exit(130));
  process.once('SIGTERM', () => process.exit(143));
}
