import { blockText } from '../../protocol/events.js';
import { fieldsOf, isString } from '../../protocol/json.js';
import type { ContentBlock } from '../../protocol/messages.js';
import { blocksOf } from '../../state/history.js';
import { GAP, GAP_BLOCK, LEFT_OUT, locateBlocks, rewrite, type Copy, type Edit, type LocatedBlock } from './copy.js';

/** One kind of change to a history. A mend that finds nothing to change adds nothing to the copy's `changes`. */
export type Mend = (copy: Copy) => Copy;

/** Says whether a mend applies to a block. */
export type Picks = (located: LocatedBlock) => boolean;

/** Follows the placeholder for a result. Otherwise the model might think that the call never ran, and repeat it. */
const CALL_RAN = ' The call itself ran.';
const KEPT_CHARACTERS = 2000;
const VALID_ID = /^[\w-]{1,128}$/;
const BASE64_STARTS = { jpeg: '/9j/', png: 'iVBOR', gif: 'R0lGOD', webp: 'UklGR' };

/** Gives up the code-execution container. */
export const dropContainer: Mend = (copy) => ({
  ...copy,
  dropsContainer: true,
  changes: [...copy.changes, 'gave up the container'],
});

/** Corrects what can be corrected with no loss: the ids and names of calls, the types of images, and empty text. */
export const correct: Mend = (copy) => {
  const ids = new Map<string, string>();
  let renamed = 0;
  return rewrite(copy, ({ block, at }) => {
    const correctTo = (fields: object): Edit => ['corrected', { ...block, ...fields }];
    if (block.type === 'tool_use') {
      // Some providers use one id in every turn.
      const keepsId = VALID_ID.test(block.id) && !ids.has(block.id);
      if (!keepsId) renamed++;
      const id = keepsId ? block.id : `toolu_${at}_${renamed}`;
      const name = block.name.slice(0, 128).replace(/[^\w-]|^$/g, '_');
      ids.set(block.id, id);
      return (id !== block.id || name !== block.name) && correctTo({ id, name });
    }
    if (block.type === 'tool_result') {
      const id = ids.get(block.tool_use_id) ?? block.tool_use_id;
      return id !== block.tool_use_id && correctTo({ tool_use_id: id });
    }
    if (block.type === 'text') return !blockText(block).trim() && [LEFT_OUT];
    const source = fieldsOf(block.source);
    const { data } = source;
    const [format] = Object.entries(BASE64_STARTS).find(([, start]) => isString(data) && data.startsWith(start)) ?? [];
    const media_type = `image/${format}`;
    const isMislabelled = block.type === 'image' && format !== undefined && media_type !== source.media_type;
    return isMislabelled && correctTo({ source: { ...source, media_type } });
  });
};

/** Leaves out each block for which `picks` is true, whatever its type, and keeps the history valid. */
export function leaveOut(picks: Picks): Mend {
  return (copy) => {
    const blocks = locateBlocks(copy);
    const callIds = new Set(blocks.map(({ block }) => block.id));
    // The API rejects a call without its result, and a result without its call.
    const pairs = blocks.filter((located) => picks(located) && located.block.type !== 'tool_result');
    const pairIds = new Set(pairs.map(pairIdOf).filter(Boolean));

    return rewrite(copy, (located) => {
      const { block } = located;
      if (pairIds.has(pairIdOf(located))) return [LEFT_OUT];
      if (!picks(located) || isGap(block)) return false;
      if (block.type !== 'tool_result') return withoutBlock(located);
      // An error result may mean that the call was denied, so do not claim that it ran.
      const emptied = { ...block, content: block.is_error ? GAP : GAP + CALL_RAN };
      return [LEFT_OUT, callIds.has(block.tool_use_id) ? emptied : undefined];
    });
  };
}

/** The edit that leaves out one block. A cited text and a summary keep their plain text, which any server accepts. */
function withoutBlock({ block, outer, isPrompt }: LocatedBlock): Edit {
  const { citations, ...uncited } = block;
  if (block.type === 'text' && Array.isArray(citations)) return [`${LEFT_OUT} the citations of`, uncited];
  const summary = block.type === 'compaction' && block.content;
  if (summary && isString(summary)) return ['kept only the summary of', { type: 'text', text: summary }];
  const leavesGap = block !== outer || (isPrompt && block.type !== 'text');
  return [LEFT_OUT, leavesGap ? GAP_BLOCK : undefined];
}

/** A key that a call and its result share. For a client call it includes the turn, because some providers reuse ids. */
function pairIdOf({ block, at }: LocatedBlock): unknown {
  if (block.type === 'tool_use') return `${block.id} ${at}`;
  return block.type === 'tool_result' ? `${block.tool_use_id} ${at - 1}` : (block.tool_use_id ?? block.id);
}

/** Whether an earlier mend has left out all that `block` held. */
export function isGap({ text, content = text }: ContentBlock): boolean {
  return isString(content) && content.startsWith(GAP);
}

/** Keeps only the start of the text of each tool result for which `picks` is true. */
export function shorten(picks: Picks): Mend {
  return (copy) =>
    rewrite(copy, (located) => {
      const { block } = located;
      const text = resultText(block);
      const start = `${text.slice(0, KEPT_CHARACTERS)}\n${GAP}`;
      if (text.length <= start.length || !picks(located)) return false;
      const media = blocksOf(block).filter((inner) => !blockText(inner));
      const content = media.length > 0 ? [{ type: 'text', text: start }, ...media] : start;
      return ['shortened', { ...block, content } as ContentBlock];
    });
}

/** The text of a tool result, or an empty string for any other block. */
export function resultText(block: ContentBlock): string {
  if (block.type !== 'tool_result') return '';
  return isString(block.content) ? block.content : blocksOf(block).map(blockText).join('\n');
}

/** Combines `mends` into one mend that applies them in order. */
export function allOf(...mends: Mend[]): Mend {
  return (copy) => mends.reduce((next, mend) => mend(next), copy);
}
