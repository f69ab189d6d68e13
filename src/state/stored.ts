import { ClaudeError } from '../protocol/errors.js';
import { blockText } from '../protocol/events.js';
import { entry, isObject, isString } from '../protocol/json.js';
import { listOf, misfit, nullable, optional, tableOf, type Fields } from '../protocol/shape.js';
import { isBlock, isTurn } from '../protocol/well-formed.js';
import { blocksOf, clientCalls, withoutWaitingCalls, type History } from './history.js';
import { reopen } from './run-end.js';
import type { State } from './state.js';
import { billed } from './usage.js';

const STATUSES: unknown[] = ['pending', 'awaiting_approval', 'running', 'done', 'failed', 'cancelled'];

/** Version 1 of stored state, which has no `version` field. */
function format(): Fields {
  const turns = listOf(isTurn);
  const message = optional({ content: listOf(isBlock) });
  return {
    version: (value) => value === undefined,
    busy: (value) => typeof value === 'boolean',
    messages: turns,
    reply: message,
    calls: tableOf({
      id: isString,
      status: (value) => STATUSES.includes(value),
      result: optional({ type: (value) => value === 'tool_result', tool_use_id: isString }),
    }),
    usage: isObject,
    container: optional(isString),
    reason: nullable(isString),
    error: optional({ partial: message }),
    unfinished: optional({
      stopReason: nullable(isString),
      invalidInputs: optional(tableOf(isString)),
      before: optional({ kept: Number.isInteger, rest: turns }),
    }),
  };
}

/** Checks a stored state and prepares it for a run. Throws an error of the kind `config` if it is malformed. */
export function restore(stored: unknown): State {
  const field = isObject(stored) ? (misfit(format(), stored) ?? misfitCalls(stored as unknown as State)) : 'messages';
  if (field) throw new ClaudeError('config', `The state to resume is malformed: see its "${field}"`);
  const { reply, draft, ...state } = stored as State;
  // Copy `calls`, because the run changes that object in place.
  return {
    ...state,
    calls: { ...state.calls },
    usage: billed(stored as State),
    ...(!state.unfinished && inferUnfinished(stored as State)),
  };
}

/**
 * Returns `'calls'` unless each call of the last turn has its own entry in `state.calls`. An entry that is done or
 * failed must have a result, and a result must carry the id of its call.
 */
function misfitCalls(state: State): string | undefined {
  const asked = clientCalls(reopen(state).messages.at(-1));
  const sound = asked.every(({ id, input }) => {
    const call = entry(state.calls, id);
    const ended = call?.status === 'done' || call?.status === 'failed';
    return call?.id === id && isObject(input) && (call.result ? call.result.tool_use_id === id : !ended);
  });
  return sound && new Set(asked.map(({ id }) => id)).size === asked.length ? undefined : 'calls';
}

/** Release 0.1.0 did not store `unfinished`, so this works out from the history how far the run had come. */
function inferUnfinished({ busy, messages, reply, retry, reason, error }: State): Pick<State, 'unfinished'> {
  if (!busy && !error && reason !== 'stopped') return {};
  const endsInCutText = reason === 'stopped' || error?.partial?.content.some(blockText);
  const kept = messages.length - (endsInCutText && messages.at(-1)?.role === 'assistant' ? 1 : 0);
  const isDue = reply || retry || awaitsReply(messages.slice(0, kept));
  return { unfinished: isDue ? { before: { kept, rest: [] } } : { stopReason: null } };
}

function awaitsReply(history: History): boolean {
  const last = history.at(-1);
  if (last?.role !== 'assistant') return last !== undefined;
  const paused = withoutWaitingCalls(history).at(-1) !== last || blocksOf(last).at(-1)?.type === 'compaction';
  return paused && clientCalls(last).length === 0;
}
