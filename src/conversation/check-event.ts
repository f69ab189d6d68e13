import { apiFacts, ClaudeError, limitError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { isObject } from '../protocol/messages.js';
import type { Draft } from '../state/draft.js';
import { clientCalls } from '../state/history.js';

/** The API's error types that the same request would meet again. */
const LASTING = /^(invalid_request|authentication|billing|permission|not_found|request_too)/;

/** Throws if `event` reports a failure, has no place in `draft`, or nests tool input deeper than `maxInputDepth`. */
export function checkEvent(event: TransportEvent, draft: Draft | undefined, maxInputDepth: number): void {
  if (event.type === 'error') {
    const { message = 'The server reported an error', ...facts } = apiFacts(event);
    throw new ClaudeError('api', message, { ...facts, retryable: !LASTING.test(facts.type ?? '') });
  }
  if (!fits(event, draft)) {
    throw new ClaudeError('protocol', `The server sent a ${event.type} that is malformed or out of order`);
  }
  if (inputDepth(event, draft, maxInputDepth) > maxInputDepth) {
    throw limitError('The nesting of a tool input', 'maxInputDepth', maxInputDepth);
  }
}

/** Throws if two calls share an id, since their results could not be told apart. */
export function checkCallIds({ message }: Draft): void {
  const ids = clientCalls(message).map(({ id }) => id);
  if (new Set(ids).size < ids.length) throw new ClaudeError('protocol', 'Two tool calls of the reply have the same id');
}

function fits(event: TransportEvent, draft: Draft | undefined): unknown {
  switch (event.type) {
    case 'content_block_delta': {
      const { index, delta } = event;
      if (!draft?.open[index] || !isObject(delta)) return false;
      if (delta.type === 'text_delta') return isString(delta.text);
      return delta.type !== 'input_json_delta' || isString(delta.partial_json);
    }
    case 'message_start': {
      const content: unknown = isObject(event.message) && (event.message.content ?? []);
      return !draft && Array.isArray(content) && content.every(isBlock);
    }
    case 'content_block_start':
      return draft && isBlock(event.content_block);
    case 'message_delta':
    case 'message_stop':
      return draft;
    default:
      return true;
  }
}

function isBlock(block: unknown): boolean {
  if (!isObject(block)) return false;
  const { type, id, name, text } = block;
  if (type === 'tool_use') return isString(id) && isString(name);
  return isString(type) && (type !== 'text' || isString(text ?? ''));
}

/** The deepest nesting among the inputs that `event` brings whole or closes. */
function inputDepth(event: TransportEvent, draft: Draft | undefined, limit: number): number {
  switch (event.type) {
    case 'message_start':
      return (
        valueDepth(
          (event.message.content ?? []).map(({ input }) => input),
          limit + 1,
        ) - 1
      );
    case 'content_block_start':
      return Math.max(valueDepth(event.content_block.input, limit), textDepth(draft?.open[event.index]?.json));
    case 'content_block_stop':
      return textDepth(draft?.open[event.index]?.json);
    case 'message_stop':
      return Object.values(draft?.open ?? {}).reduce((most, open) => Math.max(most, textDepth(open?.json)), 0);
    default:
      return 0;
  }
}

const isString = (value: unknown): boolean => typeof value === 'string';

/** The nesting of `value`, looking no further than just past `limit`. */
function valueDepth(value: unknown, limit: number): number {
  if (typeof value !== 'object' || value === null || limit < 0) return 0;
  return 1 + Object.values(value).reduce((most: number, member) => Math.max(most, valueDepth(member, limit - 1)), 0);
}

/** Measured in the text, because parsing very deep JSON takes far more memory than its size. */
function textDepth(json = ''): number {
  let deepest = 0;
  for (let at = 0, depth = 0, quoted = false; at < json.length; at++) {
    const char = json[at];
    if (char === '\\') at++;
    else if (char === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (char === '{' || char === '[') deepest = Math.max(deepest, ++depth);
    else if (char === '}' || char === ']') depth--;
  }
  return deepest;
}
