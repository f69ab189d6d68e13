import type { ClaudeEvent } from '../protocol/events.js';
import { nestsOver } from '../protocol/json.js';
import type { ContentBlock } from '../protocol/messages.js';
import type { Draft } from '../state/draft.js';

/** Whether an input that `event` brings whole, or that it closes, nests over `limit`. */
export function hasDeepInput(event: ClaudeEvent, draft: Draft | undefined, limit: number): boolean {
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
  let depth = 0;
  let deepest = 0;
  let quoted = false;
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '\\') at++;
    else if (char === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (char === '{' || char === '[') depth++;
    else if (char === '}' || char === ']') depth--;
    deepest = Math.max(deepest, depth);
  }
  return deepest;
}
