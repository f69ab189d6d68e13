import type { Delta } from '../protocol/api-events.js';
import type { ClaudeEvent, EventOf } from '../protocol/events.js';
import { isObject, isString, tryParse, type ContentBlock, type Message, type Usage } from '../protocol/messages.js';
import { losesDigits, mayHaveLostDigits } from './exact.js';
import { entry, inPlace, type Put } from './put.js';

type Index = number | string;

interface OpenBlock {
  /** Its place in `content`. The API's index is only a name: gateways leave gaps, and use one twice. */
  readonly position: number;
  readonly json: string;
}

/** A reply that is being written. */
export interface Draft {
  readonly message: Message;
  /** The blocks that can still grow, by the API's index. */
  readonly open: Readonly<Record<Index, OpenBlock | undefined>>;
  readonly invalidInputs: Readonly<Record<string, string>>;
}

/** Folds one event into the reply. Never changes an event, and ignores one that has no place. */
export function foldDraft(draft: Draft | undefined, event: ClaudeEvent, put: Put): Draft | undefined {
  if (event.type === 'message_start') {
    const empty: Draft = { message: { ...event.message, role: 'assistant', content: [] }, open: {}, invalidInputs: {} };
    return (event.message.content ?? []).reduce((next, block) => append(next, block, inPlace), empty);
  }
  if (!draft) return draft;
  switch (event.type) {
    case 'content_block_start':
      return openBlock(closeBlock(draft, event.index, put), event, put);
    case 'content_block_delta':
      return growBlock(draft, event, put);
    case 'content_block_stop':
      return (event.incomplete ? removeBlock : closeBlock)(draft, event.index, put);
    case 'message_delta':
      return put(draft, 'message', mergeDelta(draft.message, event));
    case 'message_stop':
      // The API does not always close the block that `max_tokens` cut.
      return Object.keys(draft.open).reduce((next, index) => closeBlock(next, index, put), draft);
    default:
      return draft;
  }
}

function setBlock(draft: Draft, position: number, block: ContentBlock, put: Put): Draft {
  return put(draft, 'message', put(draft.message, 'content', put(draft.message.content, position, block)));
}

function setOpen(draft: Draft, index: Index, block: OpenBlock | undefined, put: Put): Draft {
  const open: Record<Index, OpenBlock | undefined> = put(draft.open, index, block);
  if (!block) delete open[index];
  return put(draft, 'open', open);
}

function append(draft: Draft, block: ContentBlock, put: Put): Draft {
  const position = draft.message.content.length;
  // Copied, because `put` may write in place and the event is not ours.
  const own = { ...block, ...(Array.isArray(block.citations) && { citations: block.citations.slice() }) };
  const next = setBlock(draft, position, own, put);
  if (block.type === 'fallback' && isObject(block.to)) {
    return put(next, 'message', put(next.message, 'model', block.to.model as string));
  }
  const { type, input } = block;
  const isSound = isObject(input) && !(type === 'tool_use' && mayHaveLostDigits(input));
  if (isSound || !/(^|_)tool_use$/.test(type)) return next;
  const withEmptyInput = setBlock(next, position, { ...block, input: {} }, put);
  return input == null ? withEmptyInput : setInvalid(withEmptyInput, block, JSON.stringify(input), put);
}

function openBlock(draft: Draft, { index, content_block }: EventOf<'content_block_start'>, put: Put): Draft {
  const position = draft.message.content.length;
  return setOpen(append(draft, content_block, put), index, { position, json: '' }, put);
}

function growBlock(draft: Draft, { index, delta }: EventOf<'content_block_delta'>, put: Put): Draft {
  const open = entry(draft.open, index);
  if (!open) return draft;
  if (delta.type === 'input_json_delta') {
    return setOpen(draft, index, put(open, 'json', open.json + delta.partial_json), put);
  }
  return setBlock(draft, open.position, applyDelta(draft.message.content[open.position]!, delta, put), put);
}

function applyDelta(block: ContentBlock, delta: Delta, put: Put): ContentBlock {
  if (block.type === 'text') {
    if (delta.type === 'text_delta') return put(block, 'text', (block.text ?? '') + (delta.text ?? ''));
    const citations = block.citations ?? [];
    if (delta.type === 'citations_delta' && delta.citation)
      return put(block, 'citations', put(citations, citations.length, delta.citation));
  } else if (block.type === 'thinking') {
    if (delta.type === 'thinking_delta') return put(block, 'thinking', (block.thinking ?? '') + (delta.thinking ?? ''));
    if (delta.type === 'signature_delta') return put(block, 'signature', delta.signature);
  } else if (block.type === 'compaction' && delta.type === 'compaction_delta') {
    return { ...block, ...delta, type: block.type };
  }
  return block;
}

function closeBlock(draft: Draft, index: Index, put: Put): Draft {
  const open = entry(draft.open, index);
  if (!open) return draft;
  const closed = setOpen(draft, index, undefined, put);
  return open.json.trim() ? setInput(closed, open.position, open.json, put) : closed;
}

function setInput(draft: Draft, position: number, json: string, put: Put): Draft {
  const block = draft.message.content[position]!;
  const input = tryParse(json);
  const isSound = isObject(input) && !(block.type === 'tool_use' && losesDigits(json));
  return isSound ? setBlock(draft, position, { ...block, input }, put) : setInvalid(draft, block, json, put);
}

function setInvalid(draft: Draft, { id }: ContentBlock, json: string, put: Put): Draft {
  return isString(id) ? put(draft, 'invalidInputs', put(draft.invalidInputs, id, json)) : draft;
}

function removeBlock(draft: Draft, index: number, put: Put): Draft {
  const gone = entry(draft.open, index)?.position;
  if (gone === undefined) return draft;
  const rest = setOpen(draft, index, undefined, put);
  const blocks = rest.message.content;
  // It is nearly always the last, which needs no copy of the others.
  if (gone === blocks.length - 1)
    return put(rest, 'message', put(rest.message, 'content', put(blocks, 'length', gone)));
  const shifted = Object.entries(rest.open).map(
    ([key, open]) => [key, open && open.position > gone ? { ...open, position: open.position - 1 } : open] as const,
  );
  const content = blocks.filter((_, position) => position !== gone);
  return { ...rest, open: Object.fromEntries(shifted), message: { ...rest.message, content } };
}

function mergeDelta(message: Message, event: EventOf<'message_delta'>): Message {
  const { delta, usage, context_management, input_transformations } = event;
  const { stop_sequence, stop_details, ...withoutStop } = message;
  const { stop_reason, ...fields } = delta ?? {};
  // The details of a stop belong to its reason, so they are replaced with it, nulls included.
  const stop = Object.entries(fields).filter(([name]) => name.startsWith('stop_'));
  return {
    ...(stop_reason ? { ...withoutStop, stop_reason, ...Object.fromEntries(stop) } : message),
    ...withoutNulls({ ...fields, context_management, input_transformations }),
    ...(usage && { usage: mergeUsage(message.usage, usage) }),
    content: message.content,
  };
}

/** These are running totals, so each overwrites the last. */
function mergeUsage(before: Usage | undefined, usage: Usage): Usage {
  const merged: Usage = { ...before, ...withoutNulls(usage) };
  // Only a compaction or a fallback makes a prompt shrink. Otherwise a 0 is a gateway's word for "not known".
  if (!before || merged.iterations || promptSize(merged) >= promptSize(before)) return merged;
  return { ...before, ...Object.fromEntries(Object.entries(usage).filter(([, count]) => count)) };
}

function promptSize({ input_tokens, cache_read_input_tokens, cache_creation_input_tokens }: Usage): number {
  const counts = [input_tokens, cache_read_input_tokens, cache_creation_input_tokens];
  return counts.reduce((sum: number, count) => sum + (typeof count === 'number' ? count : 0), 0);
}

function withoutNulls(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null));
}
