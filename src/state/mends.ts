import { blockText } from '../protocol/events.js';
import { fieldsOf, isString } from '../protocol/json.js';
import type { ContentBlock } from '../protocol/messages.js';
import { blocksOf, clientCalls, type History } from './history.js';
import { lastUserTurn, rewrite, withoutThinking, type Change, type Copy, type Edit } from './rewrite.js';

/** One kind of change. With nothing to change, it adds nothing to `changes`. */
export type Mend = (copy: Copy) => Copy;

/** Picks blocks. `isNew` holds for those that no reply follows, which the API has never accepted. */
export type Scope = (block: ContentBlock, isNew: boolean) => boolean;

/** What the model reads in the place of what it does not get. */
const GAP = '[Left out, because the API refused the request with it.]';
/** A model that took a lost result for a call that never ran would make the call again. */
const RESULT_GAP = `${GAP} The call itself ran.`;
const GAP_BLOCK: ContentBlock = { type: 'text', text: GAP };
const KEPT_CHARACTERS = 2000;
const VALID_NAME = /^[\w-]{1,128}$/;
const BASE64_STARTS = { jpeg: '/9j/', png: 'iVBOR', gif: 'R0lGOD', webp: 'UklGR' };

/** Gives up the container. */
export const container: Mend = (copy) =>
  copy.dropsContainer
    ? copy
    : { ...copy, dropsContainer: true, changes: [...copy.changes, [['gave up the container']]] };

/** Corrects what can be corrected: the ids and names of calls, and the labels of images. */
export const labels: Mend = (copy) => {
  const ids = new Map<string, string>();
  let count = 0;
  return rewrite(copy, (block, at) => {
    if (block.type === 'tool_use') {
      // Some providers use one id in every turn.
      const keepsId = VALID_NAME.test(block.id) && !ids.has(block.id);
      if (!keepsId) count++;
      const id = keepsId ? block.id : `toolu_${at}_${count}`;
      const name = block.name.slice(0, 128).replace(/[^\w-]|^$/g, '_');
      ids.set(block.id, id);
      return (id !== block.id || name !== block.name) && [['renamed calls'], { ...block, id, name }];
    }
    if (block.type === 'tool_result') {
      const id = ids.get(block.tool_use_id) ?? block.tool_use_id;
      return id !== block.tool_use_id && [['renamed calls'], { ...block, tool_use_id: id }];
    }
    return block.type === 'image' && relabel(block);
  });
};

function relabel(image: ContentBlock): Change | false {
  const source = fieldsOf(image.source);
  const { data } = source;
  const [format] = Object.entries(BASE64_STARTS).find(([, start]) => isString(data) && data.startsWith(start)) ?? [];
  const media_type = `image/${format}`;
  if (!format || source.media_type === media_type) return false;
  return [
    ["corrected an image's type", 'corrected the types of # images'],
    { ...image, source: { ...source, media_type } },
  ];
}

/** Leaves out thinking. */
export const thinking = within(withoutThinking);

/** Leaves out images and documents. */
export const media = within(
  ({ type }) =>
    (type === 'image' || type === 'document') && [
      ['left out an image or document', 'left out # images or documents'],
      GAP_BLOCK,
    ],
);

/** Leaves out what tools returned. A call that succeeded does not become a failure. */
export const results = within((block) => {
  if (block.type !== 'tool_result') return false;
  // An error can also stand for a call that was denied.
  const content = block.is_error ? GAP : RESULT_GAP;
  if ((block.content ?? content) === content) return false;
  return [['left out a tool result', 'left out # tool results'], { ...block, content }];
});

/** Leaves out what only the server that wrote it can read: citations, and the calls and results of its own tools. */
export const serverData = within(({ citations, ...block }) => {
  if (block.type === 'text') return Array.isArray(citations) && [['left out citations'], block];
  return /_tool_(use|result)$/.test(block.type) && [['left out the work of server tools']];
});

/** Keeps only the start of the longest result, and of any that is over half as long. */
export const longResults: Mend = (copy) => {
  const longest = copy.messages.flatMap(blocksOf).reduce((most, block) => Math.max(most, resultText(block).length), 0);
  return rewrite(copy, (block) => {
    const text = resultText(block);
    const start = `${text.slice(0, KEPT_CHARACTERS)}\n${GAP}`;
    if (text.length <= Math.max(longest / 2, start.length)) return false;
    const others = Array.isArray(block.content) && (block.content as ContentBlock[]).filter((it) => !blockText(it));
    const content = others ? [{ type: 'text', text: start }, ...others] : start;
    return [['shortened a tool result', 'shortened # tool results'], { ...block, content } as ContentBlock];
  });
};

function resultText(block: ContentBlock): string {
  const content = (block.type === 'tool_result' && block.content) || '';
  return isString(content) ? content : content.map(blockText).join('\n');
}

/** Leaves out the prompts that no reply follows. */
export const unansweredPrompts: Mend = (copy) => withoutPrompts(copy, lastReply(copy.messages));

/** Leaves out the prompts since the last reply that called no tool. */
export const unfinishedPrompts: Mend = (copy) =>
  withoutPrompts(
    copy,
    copy.messages.findLastIndex((turn) => turn.role === 'assistant' && clientCalls(turn).length === 0),
  );

function withoutPrompts(copy: Copy, after: number): Copy {
  const { messages } = copy;
  const answered = lastReply(messages);
  const edit: Edit = (block, at) => {
    const isPrompt = messages[at]!.role === 'user' && block.type !== 'tool_result' && block.text !== GAP;
    if (at <= after || !isPrompt) return false;
    const words = blockText(block);
    const quote = JSON.stringify(words.length > 60 ? `${words.slice(0, 60)}…` : words);
    const what: Change[0] = words
      ? [`left out the prompt ${quote}`]
      : ['left out an attachment', 'left out # attachments'];
    // A reply needs a turn before it.
    return [what, at < answered ? GAP_BLOCK : undefined];
  };
  return rewrite(copy, edit, false);
}

/** The mend that makes `edit` to the blocks in a scope. */
function within(edit: (block: ContentBlock) => Change | false): (scope: Scope) => Mend {
  return (scope) => (copy) => {
    const answered = lastReply(copy.messages);
    return rewrite(copy, (block, at) => scope(block, at > answered) && edit(block));
  };
}

/** The last reply before the newest prompt or results. One after them is a prefill or a paused turn. */
const lastReply = (history: History): number =>
  history.slice(0, lastUserTurn(history)).findLastIndex(({ role }) => role === 'assistant');
