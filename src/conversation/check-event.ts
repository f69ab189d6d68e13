import { apiFacts, ClaudeError, limitError } from '../protocol/errors.js';
import { isLoopType, type ClaudeEvent } from '../protocol/events.js';
import { entry, nestsOver } from '../protocol/json.js';
import type { ContentBlock } from '../protocol/messages.js';
import { hasShape, isTooDeep, malformed } from '../protocol/well-formed.js';
import type { Draft } from '../state/draft.js';
import { clientCalls } from '../state/history.js';

/** The API's error types that the same request would meet again. */
const LASTING = /^(invalid_request|authentication|billing|permission|not_found|request_too)/;

/** Throws if `event` reports a failure, has no place in `draft`, or nests tool input deeper than `maxInputDepth`. */
export function checkEvent(event: ClaudeEvent, draft: Draft | undefined, maxInputDepth: number): void {
  if (isLoopType(event.type)) return;
  if (event.type === 'error') {
    const { message = 'The server reported an error', ...facts } = apiFacts(event);
    throw new ClaudeError('api', message, { ...facts, retryable: !LASTING.test(facts.type ?? '') });
  }
  if (!hasShape(event) || !hasPlace(event, draft)) throw malformed(event);
  if (hasDeepInput(event, draft, maxInputDepth))
    throw limitError('The nesting of a tool input', 'maxInputDepth', maxInputDepth);
  if (isTooDeep(event)) throw malformed(event);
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

function hasPlace(event: ClaudeEvent, draft: Draft | undefined): unknown {
  switch (event.type) {
    case 'message_start':
      // Some gateways send it twice.
      return !draft || (draft.message.content.length === 0 && draft.message.id === event.message.id);
    case 'content_block_delta':
      return draft && entry(draft.open, event.index);
    case 'content_block_start':
    case 'message_delta':
    case 'message_stop':
      return draft;
    default:
      return true;
  }
}

/** Whether an input that `event` brings whole, or that it closes, nests over `limit`. */
function hasDeepInput(event: ClaudeEvent, draft: Draft | undefined, limit: number): boolean {
  const isDeep = (block?: ContentBlock): boolean => nestsOver(block?.input, limit);
  const closesDeep = (open?: { json: string }): boolean => textDepth(open?.json) > limit;
  switch (event.type) {
    case 'message_start':
      return event.message.content?.some(isDeep);
    case 'content_block_start':
      return isDeep(event.content_block) || closesDeep(draft?.open[event.index]);
    case 'content_block_stop':
      return closesDeep(draft?.open[event.index]);
    case 'message_stop':
      return Object.values(draft?.open ?? {}).some(closesDeep);
    default:
      return false;
  }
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
