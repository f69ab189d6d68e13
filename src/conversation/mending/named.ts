// The mends for an error that names blocks or turns.
import type { ErrorJson } from '../../protocol/errors.js';
import { fieldsOf, isString } from '../../protocol/json.js';
import { blocksOf, lastPrompt, type History } from '../../state/history.js';
import { fileIdOf } from './copy.js';
import { leaveOut, type Mend, type Picks } from './mends.js';

/**
 * Up to three indexes: of a turn, of a block in that turn and, if that block is a tool result, of a block inside it.
 */
type Path = readonly number[];

/** For example `messages.2`, `messages.2.content.0.content.1`, or a gateway's `messages[2].content[0]`. */
const PATH = /messages[.[](\d+)]?(?:\.content[.[](\d+)]?(?:(?:\.tool_result)?\.content[.[](\d+))?)?/g;

/** Ways to leave out what `error` names in the history that was `sent`, from the smallest loss to the largest. */
export function withoutNamed(error: ErrorJson, sent: History): Mend[] {
  const named = new Set(pathsIn(error).map((path) => objectAt(sent, path)));
  const hasNamedId = namedById(error);
  // Blocks are matched by identity, because `prepare` may have moved them.
  const isNamed: Picks = (located) => named.has(located.block) || named.has(located.outer) || hasNamedId(located);
  const isInNamedTurn: Picks = ({ turn }) => named.has(turn);
  return [isNamed, isInNamedTurn].flatMap((picks) => [
    leaveOut((located) => picks(located) && !/^(text|tool_use|tool_result)$/.test(located.block.type)),
    leaveOut(picks),
  ]);
}

/** Whether `error` names a block of the newest prompt. No mend changes that prompt, so none can help. */
export function namesNewestPrompt(error: ErrorJson, sent: History): boolean {
  const newest = lastPrompt(sent);
  const isResult = (block = 0): boolean => blocksOf(sent[newest])[block]?.type === 'tool_result';
  return pathsIn(error).some(([turn, block]) => turn === newest && !isResult(block));
}

function pathsIn({ paths, message }: ErrorJson): Path[] {
  const matches = [...[paths, message].join().matchAll(PATH)];
  return matches.map((match) => match.slice(1).filter(Boolean).map(Number));
}

/** An error can name a block by the id of its call or its file, and a `compaction` block by its error code. */
function namedById({ message, code }: ErrorJson): Picks {
  const ids = new Set<unknown>(message.match(/\w+_[\w-]+/g));
  return ({ block }) =>
    [block.id, block.tool_use_id, fileIdOf(block)].some((id) => ids.has(id)) ||
    (block.type === 'compaction' && code?.startsWith('compaction') === true);
}

/** The turn or the block that `path` leads to. Content that is a string has no blocks, so the path ends at its holder. */
function objectAt(history: History, [turn, ...inside]: Path): unknown {
  const enter = (holder: unknown, index: number): unknown =>
    isString(fieldsOf(holder).content) ? holder : blocksOf(holder)[index];
  return inside.reduce(enter, history[turn!]);
}
