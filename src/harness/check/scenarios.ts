import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiError } from '../recordings.js';
import type { Program } from '../run.js';
import { runTrial, type Trial } from '../trial.js';
import { script, type Block } from './script.js';

/** A prompt that breaks careless quoting, in JSON and in a shell. */
export const PROMPT =
  'Say "naïve", 日本語 and 🙂.\n\tKeep C:\\new, $HOME, `id`, 100%s, * and \u0001\r, \r\n\nas they are.';

const ANSWER = 'Here it is: "naïve", 日本語, 🙂, mañana 🚀.\n\n\tC:\\new & 100%s} stay as they are.';

/** The replies of the tool scenario: two calls after thinking and text, a call with nothing before it, an answer. */
export const TOOL_TURNS: readonly (readonly Block[])[] = [
  [
    { type: 'thinking', thinking: 'Three places, so "three" calls.', signature: 'c3ludGhldGlj' },
    { type: 'text', text: 'Two of the "three" first.' },
    { type: 'tool_use', id: 'toolu_synthetic_1', name: 'local_time', input: { timezone: 'Asia/Kolkata' } },
    { type: 'tool_use', id: 'toolu_synthetic_2', name: 'local_time', input: { timezone: 'Pacific/Honolulu' } },
  ],
  [{ type: 'tool_use', id: 'toolu_synthetic_3', name: 'local_time', input: { timezone: 'America/Sao_Paulo' } }],
  [{ type: 'text', text: 'Those are the three times.' }],
];

/** The messages of the two errors that a client is sent. */
export const ERRORS = { unauthorized: 'invalid x-api-key', refused: 'the field "größe" is not known' };

/** Everything that was seen of a client. */
export interface Evidence {
  readonly key: string;
  readonly text: Trial;
  /** Whether the first text delta reached stdout while the rest of its reply was held back. */
  readonly streamed: boolean;
  readonly tools: Trial;
  readonly unauthorized: Trial;
  readonly refused: Trial;
  readonly startedAt: number;
  readonly endedAt: number;
}

const PATIENCE_MS = 5000;
const SPLIT_GAP_MS = 25;
const TIMEOUT_MS = 30_000;

/** Runs a client through a text reply, a tool loop and two errors. */
export async function gatherEvidence(client: Program): Promise<Evidence> {
  const key = `sk-ant-check-${randomUUID()}`;
  const question = { key, input: 'What time is it in Kolkata, Honolulu and Sao Paulo?', timeoutMs: TIMEOUT_MS };
  const failing = new Map([['turn1', apiError(400, 'invalid_request_error', ERRORS.refused)]]);
  const startedAt = Date.now();
  const [[text, streamed], tools, unauthorized, refused] = await Promise.all([
    runTextScenario(client, key),
    runTrial(client, { ...question, dir: script(TOOL_TURNS) }),
    runTrial(client, { ...question, dir: failing, key: 'invalid' }),
    runTrial(client, { ...question, dir: failing }),
  ]);
  return { key, text, streamed, tools, unauthorized, refused, startedAt, endedAt: Date.now() };
}

async function runTextScenario(client: Program, key: string): Promise<[Trial, streamed: boolean]> {
  const stdout = new EventEmitter();
  let streamed: Promise<boolean> | undefined;

  async function deliver(data: string, response: ServerResponse): Promise<void> {
    await writeSplittingACharacter(data, response);
    if (!data.includes('text_delta')) return;
    // Holding the reply until the text shows makes this a test of order, which a slow machine passes too.
    streamed ??= once(stdout, 'text', { signal: AbortSignal.timeout(PATIENCE_MS) }).then(Boolean, () => false);
    await streamed;
  }

  const trial = await runTrial(client, {
    key,
    input: PROMPT,
    timeoutMs: TIMEOUT_MS,
    dir: script([[{ type: 'text', text: ANSWER }]]),
    deliver,
    onStdout: (text) => stdout.emit('text', text),
  });
  return [trial, (await streamed) ?? false];
}

async function writeSplittingACharacter(data: string, response: ServerResponse): Promise<void> {
  const bytes = Buffer.from(data);
  const cut = bytes.findIndex((byte) => byte >= 0x80) + 1;
  if (cut > 0) {
    response.write(bytes.subarray(0, cut));
    await sleep(SPLIT_GAP_MS);
  }
  response.write(bytes.subarray(cut));
}
