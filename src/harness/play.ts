import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Recording } from '../protocol/recording.js';
import { closeSignal, cutOff } from './serve.js';

// These describe the bytes of the original connection, and a recording holds decoded text.
const WIRE_HEADER = /^(connection|keep-alive|transfer-encoding|content-length|content-encoding)$/i;

/** How a recording is paced. */
export interface Pace {
  /** Divides every gap: 2 is twice as fast, and 0 leaves the gaps out. Default 1. */
  readonly speed?: number;
  /** Awaited before each chunk, to hold a reply at a chosen place. */
  readonly beforeChunk?: (data: string) => Promise<void> | undefined;
}

/** Sends the headers at once and each chunk after its gap. Rejects if the client leaves during a gap. */
export async function play(recording: Recording, response: ServerResponse, pace: Pace = {}): Promise<void> {
  const { speed = 1, beforeChunk } = pace;
  const signal = closeSignal(response);
  const headers = Object.entries(recording.headers).filter(([name]) => !WIRE_HEADER.test(name));
  response.writeHead(recording.status, Object.fromEntries(headers)).flushHeaders();
  // Gaps add up to deadlines, so that late timers do not stretch a long reply.
  let due = performance.now();
  for (const { delay_ms, data } of recording.chunks) {
    due += speed > 0 ? delay_ms / speed : 0;
    const wait = due - performance.now();
    if (wait > 0) await sleep(Math.ceil(wait), undefined, { signal });
    if (beforeChunk) await beforeChunk(data);
    response.write(data);
  }
  if (recording.cut) cutOff(response);
  else response.end();
}
