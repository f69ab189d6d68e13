import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { callsTool, outputFault } from '../recordings.js';
import type { ReplayOptions } from '../replay.js';
import { describeExit } from '../run.js';
import { runClient, type ClientRun } from '../run-client.js';
import type { PreparedContender } from './prepare.js';

/** The times of one run in milliseconds. A contender with `ROLE=limit` makes no request, and has only `clientTime`. */
export interface Sample {
  readonly coldStart?: number;
  readonly turnaround?: number;
  readonly tail?: number;
  readonly clientTime: number;
  readonly connections: number;
}

/** The replay that every contender runs against. `env` makes a client trust its certificate. */
export interface MeasureOptions extends ReplayOptions {
  readonly env?: NodeJS.ProcessEnv;
}

const PROMPT = 'What time is it in London right now?';
const TIMEOUT_MS = 300_000;

/** The times that the client took: before, between and after the replies. Time spent in a reply is left out. */
export function sampleOf({ exchanges, spawnedAt, exitedAt, connections }: ClientRun): Sample {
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
export async function measureTime(prepared: PreparedContender, replay: MeasureOptions): Promise<Sample> {
  return sampleOf(await runOnce(prepared, replay, []));
}

/** The peak resident bytes of one run. It is not timed, because GNU time would add its own start-up. */
export async function measureMemory(
  prepared: PreparedContender,
  replay: MeasureOptions,
  gnuTime: string,
): Promise<number> {
  const report = join(prepared.program.cwd ?? '', 'peak-kilobytes');
  await runOnce(prepared, replay, [gnuTime, '--format=%M', `--output=${report}`]);
  return Number(readFileSync(report, 'utf8')) * 1024;
}

async function runOnce(
  { program, contender }: PreparedContender,
  replay: MeasureOptions,
  wrapper: string[],
): Promise<ClientRun> {
  const client = { ...program, command: [...wrapper, ...program.command], env: { ...program.env, ...replay.env } };
  const result = await runClient(client, { ...replay, input: PROMPT, timeoutMs: TIMEOUT_MS });
  if (result.exit !== 0) throw new Error(`${describeExit(result)} in a measured run`);
  const replies = result.exchanges.map(({ reply }) => reply);
  const last = replies.at(-1);
  // Matching output is not enough: a client that stops at a tool call has also printed all the text that it got.
  const isWhole = last?.status === 200 && !callsTool(last) && !outputFault(result.stdout, replies);
  if (!isWhole && contender.role !== 'limit') throw new Error('did not print the recorded answer in a measured run');
  return result;
}
