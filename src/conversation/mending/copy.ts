import { asText, fieldsOf, isString } from '../../protocol/json.js';
import type { ContentBlock, Turn } from '../../protocol/messages.js';
import { blocksOf, hasSubstance, lastPrompt, type History } from '../../state/history.js';

/** A mended history, with the changes that led to it. */
export interface Copy {
  /** Each turn keeps its index, because `REMOVED` stands in for a turn that was left out. */
  readonly messages: History;
  /** The index of the first turn of this run's prompt. */
  readonly promptStart: number;
  readonly dropsContainer?: true;
  /** A description of each change, for the `mend` event. */
  readonly changes: readonly string[];
}

/**
 * One block of a history, with facts about its location. For example, in a chat whose second prompt failed:
 *
 *     user       first prompt    isPrompt
 *     assistant  its answer
 *     user       second prompt   isPrompt, isNew
 *     user       third prompt    isPrompt, isNew, isAsked
 */
export interface LocatedBlock {
  readonly block: ContentBlock;
  readonly turn: Turn<ContentBlock>;
  /** The tool result that holds the block, or else the block itself. */
  readonly outer: ContentBlock;
  /** The index of its turn. */
  readonly at: number;
  /** Whether the block comes from the user, and not from the model or a tool. */
  readonly isPrompt: boolean;
  /** Whether no reply follows the block, which means that the API has never accepted it. */
  readonly isNew: boolean;
  /** Whether the block belongs to this run's prompt. */
  readonly isAsked: boolean;
}

/** What is done to a block, such as "left out", and the block that takes its place, if any does. */
export type Edit = readonly [verb: string, replacement?: ContentBlock | undefined];

/** The most common verb of an `Edit`. */
export const LEFT_OUT = 'left out';
/** The text that the model reads in place of content that was left out. */
export const GAP = '[Left out, because the API refused the request with it.]';
/** `GAP` as a block. */
export const GAP_BLOCK: ContentBlock = { type: 'text', text: GAP };

/** Holds the place of a turn that was left out. It is never sent. */
const REMOVED = { role: 'system' } as Turn<ContentBlock>;

/** The history to send for `copy`. */
export function historyOf({ messages }: Copy): History {
  return messages.filter((turn) => turn !== REMOVED);
}

/** The blocks of `copy` that a mend may change, oldest first. */
export function locateBlocks(copy: Copy): LocatedBlock[] {
  const blocks: LocatedBlock[] = [];
  rewrite(copy, (located) => void blocks.push(located));
  return blocks;
}

/**
 * Applies the edit that `editOf` returns for each block. The newest prompt, and the text of a prefill after it, are
 * never edited. An unchanged turn or block stays the same object, but a turn whose content is a string gets a new block
 * on each call.
 */
export function rewrite(copy: Copy, editOf: (located: LocatedBlock) => Edit | false | undefined): Copy {
  const { messages, promptStart } = copy;
  const changes = [...copy.changes];
  const newestPrompt = lastPrompt(messages);
  const lastUserTurn = messages.findLastIndex(({ role }) => role === 'user');
  const lastReply = messages.findLastIndex(({ role }, at) => role === 'assistant' && at < lastUserTurn);
  const toolNames = new Map<unknown, unknown>();

  const rewriteTurn = (turn: Turn<ContentBlock>, at: number): Turn<ContentBlock> => {
    const rewriteBlock = (block: ContentBlock, outer = block): ContentBlock | [] => {
      const isPrompt = turn.role === 'user' && outer.type !== 'tool_result';
      const isPrefill = at > lastUserTurn && block.type === 'text';
      if (isPrefill || (isPrompt && at === newestPrompt)) return block;
      if (block.id) toolNames.set(block.id, block.name);
      const isAsked = isPrompt && at >= promptStart;
      // The signature of a thinking block covers everything before the block, so any earlier change invalidates it.
      const losesSignature = changes.length > copy.changes.length && isSignedThinking(block);
      const edit: Edit | false | undefined = losesSignature
        ? [LEFT_OUT]
        : editOf({ block, turn, outer, at, isPrompt, isNew: at > lastReply, isAsked });
      if (edit) {
        changes.push(`${edit[0]} ${nameOf(block, toolNames.get(outer.tool_use_id))} in turn ${at + 1}`);
        return edit[1] ?? [];
      }
      if (block.type !== 'tool_result') return block;
      const before = changes.length;
      const content = blocksOf(block).flatMap((inner) => rewriteBlock(inner, block));
      return changes.length > before ? { ...block, content } : block;
    };

    const before = changes.length;
    const content = contentOf(turn).flatMap((block) => rewriteBlock(block));
    if (changes.length === before) return turn;
    if (hasSubstance(content)) return { ...turn, content };
    // A reply needs a user turn before it, so an emptied user turn gets a placeholder unless another one follows.
    return turn.role === 'user' && messages[at + 1]?.role !== 'user' ? { ...turn, content: [GAP_BLOCK] } : REMOVED;
  };

  return { ...copy, messages: messages.map(rewriteTurn), changes };
}

/** The content of a turn as blocks. An empty turn counts as one empty text, so that a mend can leave it out. */
function contentOf({ content }: Turn<ContentBlock>): readonly ContentBlock[] {
  if (isString(content)) return [{ type: 'text', text: content }];
  return content?.length === 0 ? [{ type: 'text', text: '' }] : (content ?? []);
}

function isSignedThinking({ type, signature, data }: ContentBlock): boolean {
  return type.endsWith('thinking') && Boolean(signature || data);
}

/** The id of the uploaded file that `block` refers to, if any. */
export function fileIdOf(block: ContentBlock): unknown {
  return fieldsOf(block.source ?? block).file_id;
}

/** Names a block for the user: for example, `the document "contract.pdf"` or `the tool result from search`. */
function nameOf(block: ContentBlock, tool: unknown): string {
  const label = asText(block.title ?? block.name ?? block.text ?? fileIdOf(block));
  return `the ${block.type.replaceAll('_', ' ')}${label ? ` ${quote(label, 60)}` : ''}${isString(tool) ? ` from ${tool}` : ''}`;
}

/** The start of `text` in quotes, on one line. */
export function quote(text: string, length: number): string {
  return JSON.stringify(text.length > length ? `${text.slice(0, length)}…` : text);
}
