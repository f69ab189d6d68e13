import { apiFacts } from '../protocol/api-facts.js';
import { mayPassByItself } from '../protocol/blame.js';
import { ClaudeError, limitError } from '../protocol/errors.js';
import { isLoopType, type ClaudeEvent, type EventOf } from '../protocol/events.js';
import { nestsOver } from '../protocol/json.js';
import { textNestsOver } from '../protocol/json-text.js';
import type { Message } from '../protocol/messages.js';
import { hasShape, isTooDeep, malformed } from '../protocol/well-formed.js';
import type { Draft } from '../state/draft.js';
import { clientCalls } from '../state/history.js';

/** Throws if `event` reports a failure, is malformed or out of order, or nests a tool input over `maxInputDepth`. */
export function checkEvent(event: ClaudeEvent, draft: Draft | undefined, maxInputDepth: number): void {
  if (isLoopType(event.type)) return;
  if (event.type === 'error') {
    const { message = 'The server reported an error', ...facts } = apiFacts(event);
    throw new ClaudeError('api', message, { ...facts, retryable: mayPassByItself(facts) });
  }
  if (!hasShape(event) || !isInOrder(event, draft)) throw malformed(event);
  if (hasDeepInput(event, draft, maxInputDepth)) {
    throw limitError('The nesting of a tool input', 'maxInputDepth', maxInputDepth);
  }
  if (isTooDeep(event)) throw malformed(event);
  if (event.type === 'message_stop') checkWhole(draft, true);
}

/** Returns `draft` if the reply is complete and its calls have distinct ids. Otherwise throws. */
export function checkWhole(draft: Draft | undefined, stopped: boolean): Draft {
  // A proxy can close the body cleanly in the middle of a reply. So a reply is complete only with two of these three
  // signs: `message_stop`, a stop reason, and no open block.
  const signs = [stopped, draft?.message.stop_reason, draft && Object.keys(draft.open).length === 0];
  if (!draft || signs.filter(Boolean).length < 2) {
    throw new ClaudeError('truncated', 'The reply was cut off before it was complete', { retryable: true });
  }
  const ids = clientCalls(draft.message).map(({ id }) => id);
  if (new Set(ids).size < ids.length) throw new ClaudeError('protocol', 'Two tool calls of the reply have the same id');
  return draft;
}

function isInOrder(event: ClaudeEvent, draft: Draft | undefined): boolean {
  if (!draft) return !/^(content_block_(start|delta)|message_(delta|stop))$/.test(event.type);
  if (event.type === 'content_block_delta') return Object.hasOwn(draft.open, event.index);
  // Some gateways send `message_start` twice.
  if (event.type === 'message_start')
    return draft.message.content.length === 0 && draft.message.id === event.message.id;
  return true;
}

/**
 * Whether a tool input nests deeper than `limit`. It checks the inputs in `event`, and the streamed input of each block
 * that `event` may close.
 */
function hasDeepInput(event: ClaudeEvent, draft: Draft | undefined, limit: number): boolean {
  if (event.type === 'content_block_delta') return false;
  const {
    message,
    content_block,
    index = '',
  } = event as Partial<Omit<EventOf<'content_block_start'>, 'type'>> & { message?: Message };
  const arriving = [message?.content, content_block].flat();
  const closing = event.type === 'message_stop' ? Object.values(draft!.open) : [draft?.open[index]];
  return (
    arriving.some((block) => nestsOver(block?.input, limit)) ||
    closing.some((open) => textNestsOver(open?.json ?? '', limit))
  );
}
