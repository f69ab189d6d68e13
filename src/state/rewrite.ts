import { isString } from '../protocol/json.js';
import type { ContentBlock } from '../protocol/messages.js';
import { blocksOf, hasSubstance, type History } from './history.js';

/** What to tell the user of a change. `several` stands for more than one of it, with `#` for the count. */
type Wording = readonly [one: string, several?: string];

/** A history with the changes that led to it. */
export interface Copy {
  readonly messages: History;
  readonly dropsContainer?: true;
  readonly changes: readonly (readonly [what: Wording, where?: string])[];
}

/** What to tell the user, and the block that takes the place of the old one, if any does. */
export type Change = readonly [what: Wording, replacement?: ContentBlock];

/** The change to a block of the turn `at`, if there is one. */
export type Edit = (block: ContentBlock, at: number) => Change | false;

/** The change that takes out a block of thinking. */
export const withoutThinking = ({ type }: ContentBlock): Change | false =>
  type.endsWith('thinking') && [['left out thinking']];

/** Makes `edit` to each block but those of the newest prompt. What it leaves alone keeps its identity. */
export function rewrite(copy: Copy, edit: Edit, entersResults = true): Copy {
  const changes = [...copy.changes];
  const newestPrompt = `${lastUserTurn(copy.messages)}`;

  const changeOf: Edit = (block, at) => {
    // A signature covers everything before it.
    const isVoid = changes.length > copy.changes.length && Boolean(block.signature || block.data);
    return (isVoid && withoutThinking(block)) || edit(block, at);
  };

  const visit = (blocks: readonly ContentBlock[], at: number, path: string): ContentBlock[] =>
    blocks.flatMap((block, position) => {
      if (path === newestPrompt && block.type !== 'tool_result') return block;
      const place = `${path}.${position}`;
      const change = changeOf(block, at);
      if (change) changes.push([change[0], place]);
      const edited = change ? change[1] : block;
      if (!entersResults || edited?.type !== 'tool_result' || !Array.isArray(edited.content)) return edited ?? [];
      const before = changes.length;
      const content = visit(edited.content, at, place);
      return changes.length > before ? { ...edited, content } : edited;
    });

  const messages = copy.messages.flatMap((turn, at) => {
    const before = changes.length;
    const blocks: readonly ContentBlock[] = isString(turn.content)
      ? [{ type: 'text', text: turn.content }]
      : blocksOf(turn);
    const content = visit(blocks, at, `${at}`);
    if (changes.length === before) return turn;
    return hasSubstance(content) ? { ...turn, content } : [];
  });
  return { ...copy, messages, changes };
}

/** Where the newest prompt or results stand. */
export const lastUserTurn = (history: History): number => history.findLastIndex(({ role }) => role === 'user');

/** The changes in words, each kind once. */
export function describe(changes: Copy['changes']): string {
  const kinds = new Map<string, { readonly what: Wording; readonly count: number }>();
  for (const [what] of changes) kinds.set(what[0], { what, count: (kinds.get(what[0])?.count ?? 0) + 1 });
  const phrases = [...kinds.values()].map(({ what: [one, several], count }) =>
    several && count > 1 ? several.replace('#', `${count}`) : one,
  );
  return phrases.join(', ');
}
