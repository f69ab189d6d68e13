import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Recording } from '../protocol/recording.js';
import { closeSignal, cutOff } from './serve.js';

// These headers describe the original connection and encoding. A recording holds decoded text, so they would be wrong.
const WIRE_HEADER = /^(connection|keep-alive|transfer-encoding|content-length|content-encoding)$/i;

/** Marks a reply as synthetic, so that `record` marks its recording too. */
export const SYNTHETIC_HEADER = 'x-synthetic';

/**
 * Sends the headers at once and each chunk after its delay. Resolves to the `performance.now()` of the reply's end.
 * `speed` divides every delay, and 0 leaves them out. Rejects if the client leaves during a delay.
 */
export async function play(recording: Recording, response: ServerResponse, speed = 1): Promise<number> {
  const signal = closeSignal(response);
  const headers = Object.entries(recording.headers).filter(([name]) => !WIRE_HEADER.test(name));
  if (recording.synthetic) headers.push([SYNTHETIC_HEADER, 'true']);
  response.writeHead(recording.status, Object.fromEntries(headers)).flushHeaders();
  // Wait until a deadline, so that the lateness of timers does not add up over a long reply.
  let due = performance.now();
  for (const { delay_ms, data } of recording.chunks) {
    due += speed > 0 ? delay_ms / speed : 0;
    const wait = due - performance.now();
    if (wait > 0) await sleep(Math.ceil(wait), undefined, { signal });
    response.write(data);
  }
  // Read the clock first: the last write may make the system run the client before us.
  const finishedAt = performance.now();
  if (recording.cut) cutOff(response);
  else response.end();
  return finishedAt;
}
