import { apiFacts, ClaudeError, limitError } from '../protocol/errors.js';
import type { ClaudeEvent } from '../protocol/events.js';
import { isBlock, isObject, isString } from '../protocol/messages.js';
import type { Draft } from '../state/draft.js';
import { clientCalls } from '../state/history.js';

/** The API's error types that the same request would meet again. */
const LASTING = /^(invalid_request|authentication|billing|permission|not_found|request_too)/;

/** Throws if `event` reports a failure, has no place in `draft`, or nests tool input deeper than `maxInputDepth`. */
export function checkEvent(event: ClaudeEvent, draft: Draft | undefined, maxInputDepth: number): void {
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
  if (event.type === 'message_stop') checkWhole(draft, true);
}

/** Returns `draft` if it is a whole reply whose calls can be told apart, and throws if not. */
export function checkWhole(draft: Draft | undefined, stopped: boolean): Draft {
  // A proxy can end the body cleanly in mid-answer, so it takes two signs of an end to prove one.
  const signs = [stopped, draft?.message.stop_reason, draft && Object.keys(draft.open).length === 0];
  if (!draft || signs.filter(Boolean).length < 2) {
    throw new ClaudeError('truncated', 'The reply was cut off before it was complete', { retryable: true });
  }
  const ids = clientCalls(draft.message).map(({ id }) => id);
  if (new Set(ids).size < ids.length) throw new ClaudeError('protocol', 'Two tool calls of the reply have the same id');
  return draft;
}

function fits(event: ClaudeEvent, draft: Draft | undefined): unknown {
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

/** The deepest nesting among the inputs that `event` brings whole or closes. */
function inputDepth(event: ClaudeEvent, draft: Draft | undefined, limit: number): number {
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
