import type { ContentBlock, Turn } from '../protocol/messages.js';
import { clientCalls, echoInterrupted, extend, resultFor, withoutWaitingCalls, type History } from './history.js';
import type { CallState, State } from './state.js';
import { billed } from './usage.js';

/** The history of `state` as the API accepts it once a user message is added, whatever event it was taken at. */
export function toMessages(state: State): Turn<ContentBlock>[] {
  return [...sendable(state)];
}

/** `state.messages` itself, if it needs no change. */
function sendable(state: State): History {
  const interrupted = state.reply && echoInterrupted(state.reply);
  return withoutWaitingCalls(extend(withResults(state), interrupted));
}

/** The finished turns, and an answer to each call of the last one. */
export function withResults({ messages, calls }: State): History {
  const content = clientCalls(messages.at(-1)).map(
    (call) => calls[call.id]?.result ?? resultFor(call, { content: 'The call was cancelled.', is_error: true }),
  );
  return content.length > 0 ? [...messages, { role: 'user', content }] : messages;
}

/** The state without what belongs to one attempt, or to the end of the run before. */
export function between(state: State): State {
  const { reply, draft, retry, reason, error, ...lasting } = state;
  return { ...lasting, usage: billed(state) };
}

/** The state when a run is over: no call is open, and a prompt can follow the history. */
export function endRun(state: State): State {
  const { unfinished, ...rest } = between(state);
  const open = Object.values(state.calls).filter(({ result, status }) => !result && status !== 'cancelled');
  return { ...rest, busy: false, messages: sendable(state), calls: withCalls(state.calls, open.map(cancel)) };
}

/** `endRun` for a run that was cut short, with a note of how to undo it. */
export function endEarly(state: State): State {
  const ended = endRun(state);
  const { messages, unfinished } = reopen(state);
  const firstChange = messages.findIndex((turn, at) => turn !== ended.messages[at]);
  const kept = firstChange < 0 ? messages.length : firstChange;
  const before = messages !== ended.messages && { kept, rest: messages.slice(kept) };
  // If no run was under way, the last one stays complete.
  const standing = state.busy || state.unfinished ? unfinished : { stopReason: state.reason ?? null };
  return { ...ended, unfinished: before ? { ...standing, before } : standing };
}

/** The state with its last run under way again, as it stood before any early end. */
export function reopen(state: State): State {
  const { before, ...unfinished } = state.unfinished ?? {};
  const messages = before ? [...state.messages.slice(0, before.kept), ...before.rest] : state.messages;
  return { ...between(state), busy: true, messages, unfinished };
}

/** `calls` with some of them added or replaced. */
export function withCalls(calls: State['calls'], changed: readonly CallState[]): State['calls'] {
  return changed.length > 0 ? { ...calls, ...Object.fromEntries(changed.map((call) => [call.id, call])) } : calls;
}

function cancel(call: CallState): CallState {
  return { ...call, status: 'cancelled', ...(call.status === 'running' && { started: true }) };
}
