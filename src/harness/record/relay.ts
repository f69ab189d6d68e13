import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Recording } from '../../protocol/recording.js';
import { SYNTHETIC_HEADER } from '../play.js';
import { eventsOf } from '../recordings.js';
import { redact, redactedText } from './redact.js';

// Only what a client acts on: the others may hold cookies or name the account.
const KEPT_HEADER = /^(content-type|request-id|retry-after(-ms)?|x-should-retry|anthropic-ratelimit-.*)$/;

/** Streams a reply on to the client without the key, and gives it as a recording. Leaves `response` open. */
export async function relay(reply: IncomingMessage, response: ServerResponse, key: string): Promise<Recording> {
  const status = reply.statusCode ?? 502;
  const kept = Object.entries(reply.headers).filter(([name]) => KEPT_HEADER.test(name));
  const headers = Object.fromEntries(kept.map(([name, value]) => [name, redact(String(value), key)]));
  response.writeHead(status, headers).flushHeaders();

  const chunks: { delay_ms: number; data: string }[] = [];
  const recording = { synthetic: reply.headers[SYNTHETIC_HEADER] === 'true', status, headers, chunks };
  let previous = Math.round(performance.now());
  try {
    for await (const data of redactedText(reply, key)) {
      const now = Math.round(performance.now());
      chunks.push({ delay_ms: now - previous, data });
      previous = now;
      response.write(data);
    }
    return recording;
  } catch {
    // Some clients hang up as soon as they have seen the last event.
    return eventsOf(recording).at(-1)?.type === 'message_stop' ? recording : { ...recording, cut: true };
  }
}
