// Writes the scenes to dist/fixtures as synthetic recordings, in the format that the replay server reads.
import type { TransportEvent } from 'claude-rx';
import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { SCENES, STOCK_REPLIES, type Scene } from './scenes.js';

const FOLDER = new URL('../fixtures/', import.meta.url);
const GAP_MS = 45;

const replies = new Map<string, Scene['opening']>(Object.entries(STOCK_REPLIES));
for (const { prompt, opening, closing } of SCENES) {
  replies.set(`opening: ${prompt}`, opening);
  if (closing) replies.set(`closing: ${prompt}`, closing);
}

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(FOLDER);
[...replies].forEach(([cue, reply], index) => {
  const digest = createHash('sha256').update(JSON.stringify([cue]));
  const response = reply === 'overloaded' ? overloaded() : streamed(reply);
  const recording = { synthetic: true, answers: { turn: 1, prompts_sha256: digest.digest('hex') }, ...response };
  writeFileSync(new URL(`turn${index + 1}.json`, FOLDER), JSON.stringify(recording, null, 2));
});

function overloaded(): object {
  const data = JSON.stringify({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } });
  const headers = { 'content-type': 'application/json', 'retry-after': '2' };
  return { status: 529, headers, chunks: [{ delay_ms: 0, data }] };
}

function streamed(events: readonly TransportEvent[]): object {
  const chunks = events
    .flatMap(wordByWord)
    .map((event) => ({ delay_ms: GAP_MS, data: `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n` }));
  return { status: 200, headers: { 'content-type': 'text/event-stream' }, chunks };
}

function wordByWord(event: TransportEvent): TransportEvent[] {
  if (event.type !== 'content_block_delta') return [event];
  const { delta } = event;
  const words = (whole: string): string[] => whole.split(/(?= )/);
  if (delta.type === 'text_delta') return words(delta.text).map((text) => ({ ...event, delta: { ...delta, text } }));
  if (delta.type !== 'input_json_delta') return [event];
  return words(delta.partial_json).map((partial_json) => ({ ...event, delta: { ...delta, partial_json } }));
}
