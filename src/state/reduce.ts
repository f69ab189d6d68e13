import type { ErrorJson } from '../protocol/errors.js';
import type { ClaudeEvent, EventOf, ToolCall } from '../protocol/events.js';
import type { ContentBlock, Message, ToolResultBlock, Turn, Usage } from '../protocol/messages.js';
import { foldDraft, type Draft } from './draft.js';
import { clientCalls, echo, echoInterrupted, resultFor, withoutWaitingCalls, type History } from './history.js';
import { copyOnWrite, type Put } from './put.js';
import { addUsage } from './usage.js';

/** Where one tool call stands. */
export interface CallState extends ToolCall {
  readonly status: 'pending' | 'awaiting_approval' | 'running' | 'done' | 'failed' | 'cancelled';
  /** The latest value that the tool reported. */
  readonly progress?: unknown;
  readonly result?: ToolResultBlock;
}

/** A conversation as a view needs it. Plain JSON, never changed in place. */
export interface State {
  /** Whether a run is under way. */
  readonly busy: boolean;
  /** The finished turns. To send them, use `toMessages`. */
  readonly messages: History;
  /** The reply in progress. */
  readonly reply?: Message;
  /** Each call of a client tool, by its id. */
  readonly calls: Readonly<Record<string, CallState>>;
  /** The retry that is being waited for. */
  readonly retry?: EventOf<'retry'>;
  /** The total of all finished replies. */
  readonly usage: Usage;
  /** The id of the latest code-execution container. */
  readonly container?: string;
  /** Why the last run ended, unless it failed. */
  readonly reason?: string | null;
  /** Why the last run failed. */
  readonly error?: ErrorJson;
  /** The reducer's own notes. Their shape can change in any release. */
  readonly draft?: unknown;
}

/** The state before any event. */
export const initialState: State = { busy: false, messages: [], calls: {}, usage: {} };

/** The state after `event`. Pure; what did not change keeps its identity, and an unknown event changes nothing. */
export function reduce(state: State = initialState, event: ClaudeEvent | { readonly type: string }): State {
  return advance(state, event as ClaudeEvent, copyOnWrite);
}

/** The history of `state` as the API accepts it once a user message is added, whatever event it was taken at. */
export function toMessages(state: State): Turn<ContentBlock>[] {
  const interrupted = state.reply && echoInterrupted(state.reply);
  return [...withoutWaitingCalls(extend(withResults(state), interrupted))];
}

/** The finished turns, and an answer to each call of the last one. */
export function withResults({ messages, calls }: State): History {
  const content = clientCalls(messages.at(-1)).map(
    (call) => calls[call.id]?.result ?? resultFor(call, { content: 'The call was cancelled.', is_error: true }),
  );
  return content.length > 0 ? [...messages, { role: 'user', content }] : messages;
}

/** `reduce`, with a choice of how to write. */
export function advance(state: State, event: ClaudeEvent, put: Put): State {
  switch (event.type) {
    case 'turn_start': {
      const messages = (event.messages ?? extend(withResults(state), event.prompt)) as History;
      return { ...between(state), busy: true, messages };
    }
    case 'retry':
      return { ...between(state), retry: event };
    case 'response':
      return state.retry ? between(state) : state;
    case 'turn_end':
      return endTurn(between(state), event);
    case 'tool_approval':
      return updateCall(state, event.id, { status: 'awaiting_approval' }, put);
    case 'tool_start':
      return updateCall(state, event.id, { status: 'running' }, put);
    case 'tool_progress':
      return updateCall(state, event.id, { progress: event.progress }, put);
    case 'tool_end':
      return updateCall(
        state,
        event.id,
        { status: event.result.is_error ? 'failed' : 'done', result: event.result },
        put,
      );
    case 'done':
      return { ...endRun(state), reason: event.reason };
    case 'error':
      return { ...endRun(withoutRefusedTurn(state, event.error)), error: event.error };
    default: {
      const draft = foldDraft(state.draft as Draft | undefined, event, put);
      if (!draft || (draft === state.draft && draft.message === state.reply)) return state;
      return { ...(state.retry ? between(state) : state), draft, reply: draft.message };
    }
  }
}

/** The state without what belongs to one attempt, or to the end of the run before. */
function between({ reply, draft, retry, reason, error, ...lasting }: State): State {
  return lasting;
}

function endTurn(state: State, { message, replacesHistory }: EventOf<'turn_end'>): State {
  const turn = echo(message);
  const asked = clientCalls(turn).map(({ id, name, input }) => [id, { id, name, input, status: 'pending' }] as const);
  return {
    ...state,
    messages: extend(replacesHistory ? [] : state.messages, turn),
    calls: withCalls(state.calls, asked),
    usage: addUsage(state.usage, message.usage),
    ...(message.container && { container: message.container.id }),
  };
}

function endRun(state: State): State {
  const cancelled = Object.values(state.calls)
    .filter(({ result, status }) => !result && status !== 'cancelled')
    .map((call) => [call.id, { ...call, status: 'cancelled' }] as const);
  const sendable = toMessages(state);
  const unchanged = sendable.length === state.messages.length && sendable.every((m, at) => m === state.messages[at]);
  const messages = unchanged ? state.messages : sendable;
  return { ...between(state), busy: false, messages, calls: withCalls(state.calls, cancelled) };
}

/** A prompt or a result that the API refused to read would make every later request fail too. */
function withoutRefusedTurn(state: State, { status, message }: ErrorJson): State {
  if (!state.busy || state.messages.at(-1)?.role !== 'user' || (status !== 400 && status !== 413)) return state;
  const messages = state.messages.slice(0, -1);
  const calls = clientCalls(messages.at(-1));
  if (calls.length === 0) return { ...state, messages };
  // A result cannot be typed again, so it stays unless the error is about it.
  if (status === 400 && !/too long|tool_result/.test(message)) return state;
  const failure = { content: `The call ran, but its result was refused: ${message}`, is_error: true };
  return {
    ...state,
    messages: [...messages, { role: 'user', content: calls.map((call) => resultFor(call, failure)) }],
  };
}

function updateCall(state: State, id: string, changes: Partial<CallState>, put: Put): State {
  const call = state.calls[id];
  return call ? { ...state, calls: put(state.calls, id, { ...call, ...changes }) } : state;
}

function withCalls(calls: State['calls'], changed: (readonly [string, CallState])[]): State['calls'] {
  return changed.length > 0 ? { ...calls, ...Object.fromEntries(changed) } : calls;
}

function extend<Item>(list: readonly Item[], item: Item | undefined): readonly Item[] {
  return item ? [...list, item] : list;
}
