import { defer, EMPTY, of, type Observable, type ObservableInput, type Subscribable } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent, EventOf } from '../protocol/events.js';
import type { GivenTurn, MessageRequest } from '../protocol/messages.js';
import { answersCalls } from '../state/history.js';
import { reopen, withResults } from '../state/run-end.js';
import { initialState, openCalls, type State } from '../state/state.js';
import { restore } from '../state/stored.js';
import { withTools } from '../tools/declare.js';
import { runCalls, type ToolOptions } from '../tools/run-calls.js';
import type { Transport } from '../transport/options.js';
import { nextTrial, type Trial } from './ladder.js';
import { loop, toEvents, type Plan } from './loop.js';
import { mendAfter } from './mending.js';
import { done, type Position, type Step, type StreamOptions } from './step.js';
import { continuing, prepared, unforced, type ChatRequest } from './turn-request.js';

/** How a conversation is run. */
export interface ConverseOptions extends StreamOptions, ToolOptions {
  /** The most requests in one run, retries aside. Default: 20. */
  readonly maxTurns?: number | undefined;
  /** Answers with the request to send for this turn. Its changes reach neither the history nor the next turn. */
  readonly prepare?:
    | ((
        request: MessageRequest,
        context: { readonly turn: number },
      ) => MessageRequest | PromiseLike<MessageRequest> | Subscribable<MessageRequest>)
    | undefined;
  /** Whether a history that the API refuses is tried again as a mended copy. Default: `true`. */
  readonly mend?: boolean | undefined;
  /** A value ends the run under way, with a `done` whose reason is `stopped`. */
  readonly stop?: ObservableInput<unknown> | undefined;
  /** A stored state to go on from, in place of `request.messages`. The events fold onto it. */
  readonly resume?: State | undefined;
}

const MAX_TURNS = 20;

/**
 * The whole tool loop: request, reply, tools, and request again, until `done`.
 * Cold: each subscription is one run. Unsubscribing aborts the request and the tools. Fails with a `ClaudeError`.
 */
export function converse(
  transport: Transport,
  request: ChatRequest<GivenTurn>,
  options: ConverseOptions & { readonly resume: State },
): Observable<ClaudeEvent>;
export function converse(
  transport: Transport,
  request: MessageRequest<GivenTurn>,
  options?: ConverseOptions,
): Observable<ClaudeEvent>;
export function converse(
  transport: Transport,
  given: ChatRequest<GivenTurn>,
  options: ConverseOptions = {},
): Observable<ClaudeEvent> {
  const request = given as ChatRequest;
  return defer(() => {
    if (options.resume !== undefined) return run(transport, request, options, restore(options.resume));
    return run(transport, request, options, initialState, { type: 'turn_start', turn: 1, messages: request.messages });
  }).pipe(toEvents());
}

/**
 * The steps of one run from `state`. With no `opening`, it takes up the run that `state` left unfinished.
 * Throws an error of the kind `config` on a bad option.
 */
export function run(
  transport: Transport,
  request: ChatRequest,
  options: ConverseOptions,
  state: State,
  opening?: EventOf<'turn_start'>,
): Observable<Step> {
  const { maxTurns = MAX_TURNS, concurrency = Infinity, mend = true, prepare = (same) => same } = options;
  if (!(maxTurns >= 1 && concurrency >= 1)) throw new ClaudeError('config', 'maxTurns and concurrency start at 1');
  const declared = withTools(request, options.tools);
  const mayForce = opening || !answersCalls(withResults(state));

  const answer: Plan['answer'] = (last) => (last.turn < maxTurns ? runCalls(last.state, options) : EMPTY);

  // The API goes on refusing for as long as what got a `refusal` is in the history.
  const mendBefore = (last: Position): Trial | undefined =>
    last.turn === 1 && state.reason === 'refusal' ? nextTrial(last.state.messages, 'refusal') : undefined;

  const plan: Plan = {
    open: (start) => {
      if (opening) return of(opening);
      return state.unfinished ? answer(start) : of(done(start, state.reason));
    },
    request: ({ state, turn }, copy) => {
      const fields = turn === 1 && mayForce ? declared : unforced(declared);
      return prepared(() => prepare(continuing(fields, state, copy), { turn }));
    },
    ...(mend && { mend: { before: mendBefore, after: mendAfter } }),
    answer,
    follow: (last) => {
      if (!goesOn(last.state, request)) return done(last, last.state.unfinished?.stopReason);
      if (last.turn >= maxTurns) return done(last, 'max_turns');
      return isWaiting(last.state) ? done(last, 'paused') : nextTurn(last);
    },
  };
  const start = opening || !state.unfinished ? state : reopen(state);
  return loop(transport, { state: { ...start, usage: {} }, turn: 0 }, plan, options);
}

function goesOn(state: State, { compaction }: ChatRequest): boolean {
  const reason = state.unfinished?.stopReason;
  const replyIsDue = reason === undefined || reason === 'pause_turn' || (reason === 'compaction' && !compaction);
  return replyIsDue || openCalls(state).length > 0;
}

function isWaiting(state: State): boolean {
  return openCalls(state).some(({ id }) => !state.calls[id]?.result);
}

function nextTurn({ turn, state }: Position): ClaudeEvent {
  return { type: 'turn_start', turn: turn + 1, ...(turn === 0 && { messages: withResults(state) }) };
}
