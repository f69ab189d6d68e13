import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { callsTool, outputFault } from '../recordings.js';
import type { ReplayOptions } from '../replay.js';
import { describeExit } from '../run.js';
import { runTrial, type Trial } from '../trial.js';
import type { Entrant } from './prepare.js';

/** The times of one run in milliseconds. A limit makes no request, so it has only a client time. */
export interface Sample {
  readonly coldStart?: number;
  readonly turnaround?: number;
  readonly tail?: number;
  readonly clientTime: number;
  readonly connections: number;
}

/** The replay that every contender runs against, and the variables that make it trusted. */
export interface Course extends ReplayOptions {
  readonly env?: NodeJS.ProcessEnv;
}

const PROMPT = 'What time is it in London right now?';
const TIMEOUT_MS = 300_000;

/** Splits a run into the times that the client took. All come from timestamps, so the reply's gaps count in none. */
export function sampleOf({ exchanges, spawnedAt, exitedAt, connections }: Trial): Sample {
  const starts = [spawnedAt, ...exchanges.map(({ finishedAt }) => finishedAt ?? NaN)];
  const ends = [...exchanges.map(({ receivedAt }) => receivedAt), exitedAt];
  const spans = ends.map((end, at) => end - (starts[at] ?? NaN));
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const clientTime = sum(spans);
  if (Number.isNaN(clientTime)) throw new Error('left before a reply had finished');
  if (exchanges.length === 0) return { clientTime, connections };
  return { coldStart: spans[0], turnaround: sum(spans.slice(1, -1)), tail: spans.at(-1), clientTime, connections };
}

/** Times one run. Rejects if the client fails or prints anything but the recorded answer. */
export async function measureTime(entrant: Entrant, course: Course): Promise<Sample> {
  return sampleOf(await runOnce(entrant, course, []));
}

/** The peak resident bytes of one run. It is not timed, because GNU time would add its own start-up. */
export async function measureMemory(entrant: Entrant, course: Course, gnuTime: string): Promise<number> {
  const report = join(entrant.program.cwd ?? '', 'peak-kilobytes');
  await runOnce(entrant, course, [gnuTime, '--format=%M', `--output=${report}`]);
  return Number(readFileSync(report, 'utf8')) * 1024;
}

async function runOnce({ program, contender }: Entrant, course: Course, wrapper: string[]): Promise<Trial> {
  const client = { ...program, command: [...wrapper, ...program.command], env: { ...program.env, ...course.env } };
  const trial = await runTrial(client, { ...course, input: PROMPT, timeoutMs: TIMEOUT_MS });
  if (trial.exit !== 0) throw new Error(`${describeExit(trial)} in a measured run`);
  const replies = trial.exchanges.map(({ reply }) => reply);
  const last = replies.at(-1);
  // A client that stops at a tool call has printed all that it was sent, and done half the work.
  const isWhole = last?.status === 200 && !callsTool(last) && !outputFault(trial.stdout, replies);
  if (!isWhole && contender.role !== 'limit') throw new Error('did not print the recorded answer in a measured run');
  return trial;
}
