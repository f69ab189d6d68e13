// The mends for an error that names blocks or turns.
import type { ErrorJson } from '../../protocol/errors.js';
import { fieldsOf } from '../../protocol/json.js';
import { blocksOf, lastPrompt, type History } from '../../state/history.js';
import { leaveOut, type Mend, type Picks } from './mends.js';

/** The indexes of a turn, of a block in that turn, and of a block in that tool result. The first is always there. */
type Path = readonly (number | undefined)[];

/** For example `messages.2`, `messages.2.content.0.content.1`, or a gateway's `messages[2].content[0]`. */
const PATH = /messages[.[](\d+)]?(?:\.content[.[](\d+)]?(?:(?:\.tool_result)?\.content[.[](\d+))?)?/g;

/** Ways to leave out what `error` names in the history that was `sent`, from the smallest loss to the largest. */
export function withoutNamed(error: ErrorJson, sent: History): Mend[] {
  const paths = pathsIn(error);
  const hasNamedId = namedById(error);
  // In some errors the API counts adjacent turns of one role as one.
  return [false, true].flatMap((joinsTurns) => {
    const turns = objectsByTurn(sent, joinsTurns);
    const blocks = new Set(paths.flatMap((path) => blockAt(turns, path)));
    const inTurns = new Set(paths.flatMap(([turn, block]) => (block === undefined && turns[turn!]) || []));
    // Blocks are matched by identity, because `prepare` may have moved them.
    const isNamed: Picks = (part) => blocks.has(part.source) || blocks.has(part.outer) || hasNamedId(part);
    const isInNamedTurn: Picks = ({ source, outer }) => inTurns.has(source) || inTurns.has(outer);
    return [isNamed, isInNamedTurn].flatMap((picks) => [
      leaveOut((part) => picks(part) && !/^(text|tool_use|tool_result)$/.test(part.block.type)),
      leaveOut(picks),
    ]);
  });
}

/** Whether `error` names a block of the newest prompt. No mend changes that prompt, so none can help. */
export function namesNewestPrompt(error: ErrorJson, sent: History): boolean {
  const newest = lastPrompt(sent);
  const isResult = (block = 0): boolean => blocksOf(sent[newest])[block]?.type === 'tool_result';
  return pathsIn(error).some(([turn, block]) => turn === newest && !isResult(block));
}

function pathsIn({ paths, message }: ErrorJson): Path[] {
  const matches = [...[paths, message].join().matchAll(PATH)];
  return matches.map((match) => match.slice(1).map((index) => (index ? Number(index) : undefined)));
}

/** An error can name a block by the id of its call or its file, and a `compaction` block by its error code. */
function namedById({ message, code }: ErrorJson): Picks {
  const ids = new Set<unknown>(message.match(/\w+_[\w-]+/g));
  return ({ block }) =>
    [block.id, block.tool_use_id, block.file_id, fieldsOf(block.source).file_id].some((id) => ids.has(id)) ||
    (block.type === 'compaction' && /^compaction/.test(`${code}`));
}

/** For each turn, the objects that a path can lead to. A turn without blocks stands for its own text. */
function objectsByTurn(history: History, joinsTurns: boolean): object[][] {
  const turns: object[][] = [];
  for (const [at, turn] of history.entries()) {
    const objects = blocksOf(turn).length > 0 ? blocksOf(turn) : [turn];
    const earlier = joinsTurns && history[at - 1]?.role === turn.role ? turns.pop()! : [];
    turns.push(earlier.concat(objects));
  }
  return turns;
}

function blockAt(turns: readonly object[][], [turn, outer = -1, inner]: Path): object | [] {
  const block = turns[turn!]?.[outer];
  return (inner === undefined ? block : blocksOf(block)[inner]) ?? [];
}
