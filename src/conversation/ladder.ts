import type { ErrorJson } from '../protocol/errors.js';
import { isObject, isString } from '../protocol/json.js';
import type { ContentBlock, MessageRequest } from '../protocol/messages.js';
import { isHistory } from '../protocol/well-formed.js';
import { answersCalls, blocksOf, type History } from '../state/history.js';
import {
  container,
  labels,
  longResults,
  media,
  results,
  serverData,
  thinking,
  unansweredPrompts,
  unfinishedPrompts,
  type Mend,
  type Scope,
} from '../state/mends.js';
import type { Copy } from '../state/rewrite.js';

/** A request that the API refused: with an error, or with the stop reason `refusal`. */
export type Refusal = { readonly error: ErrorJson; readonly request: MessageRequest } | 'refusal';

/** A mended copy that is being tried, and what to try if the API refuses it too. */
export interface Trial {
  readonly copy: Copy;
  /** The status and the paths of the refusal that it answers. */
  readonly objection: string;
  readonly untried: readonly Candidate[];
  /** The changes of each copy so far, this one included. */
  readonly tried: readonly string[];
}

/** Each rung starts from the same `base`, so that the losses of those that fail do not add up. */
interface Candidate {
  readonly base: Copy;
  readonly rung: Rung;
  readonly objection: string;
}

type Rung = readonly Mend[];

const MAX_TRIALS = 12;
/** A server that names one block at a time must leave some trials for the rest of the ladder. */
const MAX_NAMED_TRIALS = 5;
const BLOCK_PATH = /messages[.[](\d+)]?\.content[.[](\d+)]?(?:(?:\.tool_result)?\.content[.[](\d+))?/g;

const all: Scope = () => true;
const onlyNew: Scope = (_, isNew) => isNew;

/** The next copy of `messages` to send after `refusal`, if one could help. `last` is the trial that was refused. */
export function nextTrial(messages: History, refusal: Refusal, last?: Trial): Trial | undefined {
  const { copy: sent = { messages, changes: [] }, untried = [], tried = [] } = last ?? {};
  const [objection, ladder] = refusal === 'refusal' ? [refusal, afterRefusal(messages)] : afterError(refusal, last);
  if (ladder.length === 0 || tried.length >= MAX_TRIALS || !isHistory(messages)) return undefined;

  // Another objection suggests that the last copy met the one before, so that copy is built on first.
  const added = objection === last?.objection ? [] : ladder.map((rung) => ({ base: sent, rung, objection }));
  const candidates = [...added, ...untried];
  for (const [at, { base, rung, objection }] of candidates.entries()) {
    const copy = rung.reduce((next, mend) => mend(next), base);
    const key = copy.changes.join();
    if (!key || tried.includes(key)) continue;
    return { copy, objection, untried: candidates.slice(at + 1), tried: [...tried, key] };
  }
  return undefined;
}

/** Only a new prompt is worth another request. A refusal of anything else ends the run. */
function afterRefusal(messages: History): Rung[] {
  return answersCalls(messages) ? [] : [[unansweredPrompts], [results(onlyNew)], [results(onlyNew), unfinishedPrompts]];
}

/** The objection, and what is worth trying, from the smallest loss to the largest. docs/errors.md has the list. */
function afterError({ error, request }: Exclude<Refusal, string>, last?: Trial): [string, Rung[]] {
  const sent = request.messages as History;
  const status = `${error.status}`;
  const containerId = isObject(request.container) ? request.container.id : request.container;
  const expired = isString(containerId) && sent.length > 1 ? [[container]] : [];
  if (error.kind !== 'api') return [status, []];
  if (!mayBlameHistory(error, request)) return [status, error.status === 500 || error.status === 404 ? expired : []];

  const paths = [...[error.paths, error.message].join().matchAll(BLOCK_PATH)];
  const named = blocksAt((last?.tried.length ?? 0) < MAX_NAMED_TRIALS ? paths : [], sent);
  const aimed = [[labels], [media(named)], [thinking(named), results(named)]];
  const guesses = [
    ...expired,
    [labels, thinking(all)],
    [media(onlyNew)],
    [longResults],
    [media(all)],
    [results(onlyNew)],
    [serverData(all)],
    [unansweredPrompts],
    [labels, thinking(all), results(all), media(all), serverData(all), unansweredPrompts],
  ];
  // A guess can be the very cause of the next objection, so no other guess builds on it.
  const followsGuess = last?.objection === status;
  return [[status, ...paths.map(([path]) => path)].join(), followsGuess ? aimed : [...aimed, ...guesses]];
}

function mayBlameHistory({ status, type, code, message }: ErrorJson, request: MessageRequest): boolean {
  const isRefusal = status ? [400, 413, 422].includes(status) : /^(invalid_request|request_too)/.test(`${type}`);
  const [, field = ''] = /^(\w+)[\w.]*:/.exec(message) ?? [];
  const blamesOtherField = Object.hasOwn(request, field) && !/messages|container|thinking/.test(field);
  return isRefusal && !blamesOtherField && !/billing|spend|budget|quota/.test(`${type} ${code}`);
}

/** Picks the blocks at `paths` and those inside them. By identity, because `prepare` may have moved them. */
function blocksAt(paths: readonly string[][], sent: History): Scope {
  const named = paths.flatMap(([, turn, outer, inner]) => {
    const block = blocksOf(sent[Number(turn)])[Number(outer)];
    const inside = Array.isArray(block?.content) ? (block.content as ContentBlock[]) : [];
    return inner ? inside[Number(inner)] : [block, ...inside];
  });
  const blocks = new Set(named);
  return (block) => blocks.has(block);
}
