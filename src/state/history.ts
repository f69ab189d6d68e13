import { blockText, messageText } from '../protocol/events.js';
import { fieldsOf, isObject } from '../protocol/json.js';
import type { ContentBlock, Message, ToolResultBlock, ToolUseBlock, Turn } from '../protocol/messages.js';

/** A conversation so far. */
export type History = readonly Turn<ContentBlock>[];

/** `list` with `item` at its end, if there is one. */
export function extend<Item>(list: readonly Item[], item: Item | undefined): readonly Item[] {
  return item ? [...list, item] : list;
}

/** The blocks of a turn or of a tool result; none when its content is a string. */
export function blocksOf(holder: object | undefined): readonly ContentBlock[] {
  const { content } = fieldsOf(holder);
  return Array.isArray(content) ? (content as ContentBlock[]) : [];
}

/** The calls in a turn that the client must answer. */
export function clientCalls(turn: Turn<ContentBlock> | undefined): ToolUseBlock[] {
  return blocksOf(turn).filter((block): block is ToolUseBlock => block.type === 'tool_use');
}

/** Whether a history ends in the results of calls. */
export function answersCalls(history: History): boolean {
  return blocksOf(history.at(-1)).some(({ type }) => type === 'tool_result');
}

/** The index of the last user turn that holds more than tool results, or -1. */
export function lastPrompt(history: History): number {
  return history.findLastIndex((turn) => turn.role === 'user' && blocksOf(turn).at(-1)?.type !== 'tool_result');
}

/** The answer to `call`. */
export function resultFor(call: ToolUseBlock, fields: Pick<ToolResultBlock, 'content' | 'is_error'>): ToolResultBlock {
  const { id, toolset_name } = call;
  return { type: 'tool_result', tool_use_id: id, ...(toolset_name != null && { toolset_name }), ...fields };
}

/** The turn that stands for a finished reply in the next request, if the API would accept one. */
export function echo({ content, stop_reason }: Message): Turn<ContentBlock> | undefined {
  if (stop_reason === 'refusal' || stop_reason === 'schema_enforcement_failed') return undefined;
  // Some gateways end a turn of complete calls with `end_turn`.
  const finished = stop_reason === 'tool_use' || stop_reason === 'end_turn';
  const lastFallback = content.findLastIndex(({ type }) => type === 'fallback');
  const answered = answeredIds(content);
  const kept = content.filter((block, position) => {
    if (position < lastFallback && (DECLINED.test(block.type) || isUnanswered(block, answered))) return false;
    if (block.type === 'text') return Boolean(block.text);
    // Thinking with no signature was cut short, unless the reply is finished: some gateways never sign, and want it back.
    if (block.type === 'thinking') return Boolean(block.signature || (finished && block.thinking));
    return block.type !== 'tool_use' || finished;
  });
  return hasSubstance(kept) ? { role: 'assistant', content: kept } : undefined;
}

/** The turn that stands for an interrupted reply: its plain text, the one part that is valid wherever it was cut. */
export function echoInterrupted(message: Message): Turn<ContentBlock> | undefined {
  return echo({ ...message, content: [{ type: 'text', text: messageText(message) }] });
}

/**
 * Removes each server call that still waits for its result, with the client calls that it made and their results.
 * The loop may send such a call back to be continued, but a new prompt may not follow it.
 */
export function withoutWaitingCalls(history: History): History {
  const blocks = history.flatMap(blocksOf);
  const answered = answeredIds(blocks);
  const gone = new Set<unknown>();
  for (const block of blocks) {
    if (isUnanswered(block, answered) || (isObject(block.caller) && gone.has(block.caller.tool_id))) gone.add(block.id);
  }
  if (gone.size === 0) return history;
  return history.flatMap((turn) => {
    const content = blocksOf(turn).filter((block) => !gone.has(block.tool_use_id ?? block.id));
    if (content.length === blocksOf(turn).length) return [turn];
    return hasSubstance(content) ? [{ ...turn, content }] : [];
  });
}

/** What a model wrote before it declined, and the model that took over cannot be sent. */
const DECLINED = /^(thinking|redacted_thinking|connector_text|tool_use)$/;

const answeredIds = (blocks: readonly ContentBlock[]): Set<unknown> => new Set(blocks.map((b) => b.tool_use_id));

const isUnanswered = ({ type, id }: ContentBlock, answered: Set<unknown>): boolean =>
  (type === 'server_tool_use' || type === 'mcp_tool_use') && !answered.has(id);

/** Whether the API accepts a turn of these blocks. */
export function hasSubstance(blocks: readonly ContentBlock[]): boolean {
  return blocks.some((block) => block.type !== 'text' || blockText(block).trim());
}
