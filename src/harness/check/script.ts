import type { Recording } from '../../protocol/recording.js';
import type { JsonObject } from '../json.js';
import type { Recordings } from '../recordings.js';

/** A content block of a scripted reply. */
export type Block =
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'thinking'; readonly thinking: string; readonly signature: string }
  | { readonly type: 'tool_use'; readonly id: string; readonly name: string; readonly input: JsonObject };

const FRAGMENT = /.{1,9}/gsu;

/** Synthetic recordings of a conversation, one list of blocks a turn and one event a chunk. */
export function script(turns: readonly (readonly Block[])[]): Recordings {
  return new Map(turns.map((blocks, at) => [`turn${at + 1}`, reply(blocks, at + 1)]));
}

function reply(blocks: readonly Block[], turn: number): Recording {
  const message = { id: `msg_synthetic_${turn}`, type: 'message', role: 'assistant', model: 'claude-opus-5-5' };
  const usage = { input_tokens: 400, output_tokens: 40 };
  const stopReason = blocks.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
  const events = [
    { type: 'message_start', message: { ...message, content: [], stop_reason: null, stop_sequence: null, usage } },
    ...blocks.flatMap(blockEvents),
    { type: 'message_delta', delta: { stop_reason: stopReason, stop_sequence: null }, usage },
    { type: 'message_stop' },
  ];
  return {
    synthetic: true,
    status: 200,
    headers: { 'content-type': 'text/event-stream; charset=utf-8' },
    chunks: events.map((event) => ({ delay_ms: 0, data: frame(event) })),
  };
}

function blockEvents(block: Block, index: number): JsonObject[] {
  const [start, deltas] = takeApart(block);
  const [first = {}, ...others] = deltas.map((delta) => ({ type: 'content_block_delta', index, delta }));
  return [
    { type: 'content_block_start', index, content_block: start },
    first,
    { type: 'ping' },
    { type: 'not_invented_yet', text: 'an unknown event is not for printing' },
    ...others,
    { type: 'content_block_stop', index },
  ];
}

function takeApart(block: Block): [start: Block, deltas: JsonObject[]] {
  const pieces = (text: string): string[] => text.match(FRAGMENT) ?? [];
  switch (block.type) {
    case 'text':
      return [{ ...block, text: '' }, pieces(block.text).map((text) => ({ type: 'text_delta', text }))];
    case 'thinking': {
      const thoughts = pieces(block.thinking).map((thinking) => ({ type: 'thinking_delta', thinking }));
      const signature = { type: 'signature_delta', signature: block.signature };
      return [{ ...block, thinking: '', signature: '' }, [...thoughts, signature]];
    }
    case 'tool_use': {
      const fragments = ['', ...pieces(JSON.stringify(block.input))];
      return [{ ...block, input: {} }, fragments.map((json) => ({ type: 'input_json_delta', partial_json: json }))];
    }
  }
}

// The API pads its JSON with spaces, and JSON may spell any character as an escape.
function frame(event: JsonObject): string {
  const json = JSON.stringify(event).replaceAll('ñ', '\\u00f1').replaceAll('🚀', '\\ud83d\\ude80');
  return `event: ${String(event.type)}\ndata: ${json.slice(0, -1)}  }\n\n`;
}
