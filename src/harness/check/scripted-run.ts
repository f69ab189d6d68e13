import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { textIn } from '../recordings.js';
import type { Program } from '../run.js';
import { runClient, type ClientRun } from '../run-client.js';
import { cutOff } from '../serve.js';
import { throughPipes, type Reader } from './pipes.js';
import type { Reply } from './script.js';

/** The prompt that a client gets, and how the server answers it. */
export interface ScriptedRunOptions {
  readonly prompt: string;
  readonly key: string;
  /** A path to append to the server's URL in `ANTHROPIC_BASE_URL`. */
  readonly path?: string;
  /** The reply to each valid request, counted from 0. */
  readonly replyTo: (request: number) => Reply;
  /** Pauses the reply after each text delta until that text is on stdout, for at most this long. */
  readonly maxHoldMs?: number;
  readonly reader?: Reader;
  readonly timeoutMs: number;
}

/** A run against scripted replies. `startedAt` and `endedAt` come from `Date.now()`. */
export interface ScriptedRun extends ClientRun {
  /** The first text delta that the client did not print while the reply was paused after it. */
  readonly lateText?: string;
  readonly startedAt: number;
  readonly endedAt: number;
}

const FLOOD_MEBIBYTES = 256;
const SPLIT_GAP_MS = 25;
const POLL_MS = 2;
const AT_ONCE = 4;

/** A key that no client can know beforehand. */
export function randomKey(): string {
  return `sk-ant-check-${randomUUID()}`;
}

/** Maps `items` a few at a time, and keeps their order. More at once could make a slow client time out. */
export async function mapConcurrently<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const drain = async (): Promise<void> => {
    for (const [at, item] of queue) results[at] = await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, drain));
  return results;
}

/** Runs a client once against scripted replies, which arrive in chunks that end inside lines and characters. */
export async function runScripted(client: Program, options: ScriptedRunOptions): Promise<ScriptedRun> {
  const { prompt, key, path, replyTo, maxHoldMs, reader, timeoutMs } = options;
  const startedAt = Date.now();
  let [requests, stdout, sentText] = [0, '', ''];
  let lateText: string | undefined;

  // Streaming is tested by the order of events, not by speed, so a slow machine passes too.
  async function awaitText(text: string, response: ServerResponse): Promise<void> {
    const deadline = performance.now() + (maxHoldMs ?? 0);
    sentText += text;
    while (lateText === undefined && !response.destroyed && visibleLength(stdout) < visibleLength(sentText)) {
      if (performance.now() > deadline) lateText = text;
      await sleep(POLL_MS);
    }
  }

  async function send(reply: Reply, response: ServerResponse): Promise<number> {
    if (reply.end === 'reset') response.socket?.resetAndDestroy();
    else if (maxHoldMs) await writeHeld(reply, response, (text) => awaitText(text, response));
    else await writeInTwo(reply, response);
    const finishedAt = performance.now();
    if (reply.end === 'cut') cutOff(response);
    if (reply.end === 'flood')
      Readable.from(Array(FLOOD_MEBIBYTES).fill(Buffer.alloc(2 ** 20, 'x'))).pipe(response, { end: false });
    if (!reply.end) response.end();
    return finishedAt;
  }

  const result = await runClient(throughPipes(client, reader), {
    input: prompt,
    key,
    path,
    timeoutMs,
    dir: () => replyTo(requests++),
    send,
    onStdout: (text) => (stdout = text),
  });
  return { ...result, lateText, startedAt, endedAt: Date.now() };
}

/** Pauses after each text delta, with part of the next event already sent. */
async function writeHeld(reply: Reply, response: ServerResponse, hold: (text: string) => Promise<void>): Promise<void> {
  const frames = reply.chunks.map(({ data }) => Buffer.from(data));
  const bytes = Buffer.concat(frames);
  let [sent, end] = [0, 0];
  response.writeHead(reply.status, reply.headers);
  for (const [at, frame] of frames.entries()) {
    const text = textIn({ chunks: reply.chunks.slice(at, at + 1) });
    end += frame.length;
    if (text === '') continue;
    const cut = end + awkwardCut(frames[at + 1] ?? Buffer.of());
    response.write(bytes.subarray(sent, cut));
    sent = cut;
    await hold(text);
  }
  response.write(bytes.subarray(sent));
}

async function writeInTwo({ status, headers, chunks, gzip }: Reply, response: ServerResponse): Promise<void> {
  const text = chunks.map(({ data }) => data).join('');
  const bytes = gzip ? gzipSync(text) : Buffer.from(text);
  const cut = awkwardCut(bytes);
  response.writeHead(status, { ...headers, ...(gzip && { 'content-encoding': 'gzip' }) }).flushHeaders();
  response.write(bytes.subarray(0, cut));
  await sleep(SPLIT_GAP_MS);
  response.write(bytes.subarray(cut));
}

/** Where to split `bytes`: inside the first multi-byte character, or else in the middle. */
function awkwardCut(bytes: Buffer): number {
  return bytes.findIndex((byte) => byte >= 0x80) + 1 || Math.floor(bytes.length / 2);
}

function visibleLength(text: string): number {
  return text.replace(/\s/g, '').length;
}
