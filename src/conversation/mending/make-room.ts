// The mend for an error that says that the history is too long.
import type { ErrorJson } from '../../protocol/errors.js';
import { isString } from '../../protocol/json.js';
import type { MessageRequest } from '../../protocol/messages.js';
import { locateBlocks, type LocatedBlock } from './copy.js';
import { isGap, leaveOut, shorten, type Mend, type Picks } from './mends.js';

const TOO_LONG =
  /(prompt|input|request|conversation|history)[\w ]*(?<!took )too.(long|large)|too m(any|uch) (images|media)|context.(length|window|limit|size)|text_limit/i;
/** Caps the estimate of characters per token. Base64 has far more, and without the cap too much text would be cut. */
const MOST_CHARACTERS_A_TOKEN = 4;
/** The share of a request that is cut first when the error gives no counts. */
const FIRST_SHARE = 0.04;
/** A rejected request costs nothing, so the first cut is small, and each further cut is larger by this factor. */
const GROWTH = 1.5;

/** Whether `error` says that the request is too long. */
export function isTooLong({ status, type, code, message }: ErrorJson): boolean {
  return status === 413 || TOO_LONG.test(`${message} ${type} ${code}`);
}

/**
 * Leaves out enough of the oldest tool results and media to make the request fit, going by `error`. `earlierCuts`
 * counts the cuts that were too small, and each of them makes this cut larger.
 */
export function makeRoom(error: ErrorJson, request: MessageRequest, earlierCuts: number): Mend {
  return (copy) => {
    const excess = excessOf(error, sizeOf(request)) * GROWTH ** earlierCuts;
    const chosen = new Set(oldest(locateBlocks(copy).filter(isExpendable), excess).map(originOf));
    // The model has not seen a new result yet, so a long one is shortened and keeps its start. The shortened block is a
    // new object that is not in `chosen`, so `leaveOut` does not remove it.
    const isChosen: Picks = (located) => chosen.has(originOf(located));
    const shortened = shorten((located) => located.isNew && isChosen(located))(copy);
    return leaveOut(isChosen)(shortened);
  };
}

/** By how many characters a request of `size` characters is too long. */
function excessOf({ message }: ErrorJson, size: number): number {
  const [, tokens, limit] = /(\d+) tokens > (\d+)/.exec(message) ?? [];
  const excessTokens = Number(tokens) - Number(limit);
  if (!(excessTokens > 0)) return size * FIRST_SHARE;
  return excessTokens * Math.min(size / Number(tokens), MOST_CHARACTERS_A_TOKEN);
}

/** Whether a block may be cut to make room: a tool result, media, or an earlier run's prompt that got no reply. */
function isExpendable({ block, outer, isPrompt, isNew, isAsked }: LocatedBlock): boolean {
  if (isAsked || block !== outer || isGap(block)) return false;
  return /image|document|_result/.test(block.type) || (isPrompt && isNew);
}

/** The oldest of `blocks` that together have `excess` characters. */
function oldest(blocks: readonly LocatedBlock[], excess: number): readonly LocatedBlock[] {
  let freed = 0;
  for (const [at, located] of blocks.entries()) {
    const size = sizeOf(located.block);
    // A huge block, or a failed prompt, has to go anyway. If leaving it out frees enough, the blocks before it can stay.
    if (size >= excess && (size > 2 * freed || located.isPrompt)) return [located];
    freed += size;
    if (freed >= excess) return blocks.slice(0, at + 1);
  }
  return blocks;
}

/** The object that identifies a block. String content gets a new block on each read, so its turn is used. */
const originOf = ({ block, turn }: LocatedBlock): object => (isString(turn.content) ? turn : block);
const sizeOf = (value: object): number => JSON.stringify(value).length;
