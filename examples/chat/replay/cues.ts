import type { MessageRequest, Transport, TransportEvent } from 'claude-rx';
import { map } from 'rxjs';
import { SCENES, type STOCK_REPLIES } from './scenes.js';

/**
 * Lets the scenes play in any order, any number of times. The replay server knows a recording by the whole
 * conversation that led to it, so each request is sent as a conversation of one message: the cue of its recording.
 */
export function withCues(transport: Transport): Transport {
  return (request) =>
    transport({ ...request, messages: [{ role: 'user', content: cueFor(request) }] }).pipe(
      map((event) => withUniqueCallId(event, request.messages.length)),
    );
}

function cueFor({ messages }: MessageRequest): keyof typeof STOCK_REPLIES | `${'opening' | 'closing'}: ${string}` {
  const prompt = messages.map(({ content }) => content).findLast((content) => typeof content === 'string') ?? '';
  const scene = SCENES.find(({ keywords }) => keywords.test(prompt));
  const latest = messages.at(-1)?.content ?? '';
  if (!scene) return 'unscripted';
  if (typeof latest === 'string') return `opening: ${scene.prompt}`;
  return latest.some((result) => 'is_error' in result && result.is_error) ? 'failed' : `closing: ${scene.prompt}`;
}

/** The state holds calls by id, so a scene that plays twice must not repeat one. */
function withUniqueCallId(event: TransportEvent, suffix: number): TransportEvent {
  if (event.type !== 'content_block_start' || event.content_block.type !== 'tool_use') return event;
  return { ...event, content_block: { ...event.content_block, id: `${event.content_block.id}_${suffix}` } };
}
