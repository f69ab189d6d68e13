import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Recording } from '../protocol/recording.js';
import { closeSignal, cutOff } from './serve.js';

// These describe the bytes of the original connection, and a recording holds decoded text.
const WIRE_HEADER = /^(connection|keep-alive|transfer-encoding|content-length|content-encoding)$/i;

/** Marks a synthetic reply on the wire, so that a recording made of it is marked too. */
export const SYNTHETIC_HEADER = 'x-synthetic';

/**
 * Sends the headers at once and each chunk after its gap, and gives the `performance.now()` of the reply's end.
 * `speed` divides every gap, and 0 leaves them out. Rejects if the client leaves during a gap.
 */
export async function play(recording: Recording, response: ServerResponse, speed = 1): Promise<number> {
  const signal = closeSignal(response);
  const headers = Object.entries(recording.headers).filter(([name]) => !WIRE_HEADER.test(name));
  if (recording.synthetic) headers.push([SYNTHETIC_HEADER, 'true']);
  response.writeHead(recording.status, Object.fromEntries(headers)).flushHeaders();
  // Gaps add up to deadlines, so that late timers do not stretch a long reply.
  let due = performance.now();
  for (const { delay_ms, data } of recording.chunks) {
    due += speed > 0 ? delay_ms / speed : 0;
    const wait = due - performance.now();
    if (wait > 0) await sleep(Math.ceil(wait), undefined, { signal });
    response.write(data);
  }
  // Read before the last write, which may hand this core to the client.
  const finishedAt = performance.now();
  if (recording.cut) cutOff(response);
  else response.end();
  return finishedAt;
}
