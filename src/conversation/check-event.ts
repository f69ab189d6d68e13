import { apiFacts, ClaudeError, limitError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import { isObject } from '../protocol/messages.js';
import type { Draft } from '../state/draft.js';

/** The API's error types that the same request would meet again. */
const LASTING = /^(invalid_request|authentication|billing|permission|not_found|request_too)/;

/** Throws if `event` reports a failure, has no place in `draft`, or nests tool input deeper than `maxInputDepth`. */
export function checkEvent(event: TransportEvent, draft: Draft | undefined, maxInputDepth: number): void {
  const demand = (holds: unknown): void => {
    if (!holds) throw new ClaudeError('protocol', `The server sent a ${event.type} that is malformed or out of order`);
  };
  const demandDepth = (depth: number): void => {
    if (depth > maxInputDepth) throw limitError('The nesting of a tool input', 'maxInputDepth', maxInputDepth);
  };
  const demandBlock = (block: unknown): void => {
    const { type, id, name, text, input } = isObject(block) ? block : {};
    demand(
      isString(type) &&
        (type === 'tool_use' ? isString(id) && isString(name) : type !== 'text' || isString(text ?? '')),
    );
    demandDepth(valueDepth(input, maxInputDepth));
  };
  // Measured in the text, because parsing very deep JSON takes far more memory than its size.
  const demandClosable = (open: Draft['open'][number]): void => demandDepth(open ? textDepth(open.json) : 0);

  switch (event.type) {
    case 'error': {
      const { message = 'The server reported an error', ...facts } = apiFacts(event);
      throw new ClaudeError('api', message, { ...facts, retryable: !LASTING.test(facts.type ?? '') });
    }
    case 'message_start':
      demand(!draft && isObject(event.message) && Array.isArray(event.message.content ?? []));
      return event.message.content?.forEach(demandBlock);
    case 'content_block_start':
      demand(draft);
      demandClosable(draft?.open[event.index]);
      return demandBlock(event.content_block);
    case 'content_block_delta': {
      const { index, delta } = event;
      const open = draft?.open[index];
      demand(open && isObject(delta));
      if (delta.type === 'text_delta') demand(isString(delta.text));
      if (delta.type === 'input_json_delta') demand(isString(delta.partial_json));
      return;
    }
    case 'content_block_stop':
      return demandClosable(draft?.open[event.index]);
    case 'message_delta':
      return demand(draft);
    case 'message_stop':
      demand(draft);
      return Object.values(draft?.open ?? {}).forEach(demandClosable);
  }
}

const isString = (value: unknown): boolean => typeof value === 'string';

/** The nesting of `value`, looking no further than just past `limit`. */
function valueDepth(value: unknown, limit: number): number {
  if (typeof value !== 'object' || value === null || limit < 0) return 0;
  return 1 + Object.values(value).reduce((most: number, member) => Math.max(most, valueDepth(member, limit - 1)), 0);
}

function textDepth(json: string): number {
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
