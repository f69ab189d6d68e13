import { defer, EMPTY, map, of, switchMap, type Observable, type ObservableInput, type Subscribable } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent, EventOf } from '../protocol/events.js';
import { isString } from '../protocol/json.js';
import type { GivenTurn, InputBlock, MessageRequest, Turn, Usage } from '../protocol/messages.js';
import { answersCalls, lastPrompt, type History } from '../state/history.js';
import { reopen, withResults } from '../state/run-end.js';
import { initialState, openCalls, type State } from '../state/state.js';
import { restore } from '../state/stored.js';
import { addUsage, billed } from '../state/usage.js';
import { declareTools, withTools } from '../tools/declare.js';
import { interruptedCalls, runCalls, type ToolOptions } from '../tools/run-calls.js';
import type { Transport } from '../transport/options.js';
import { asking, loop, toEvents, type Plan } from './loop.js';
import { mending, type AskWith } from './mending/mending.js';
import { done, type Position, type Step, type StreamOptions, type TurnRequest } from './step.js';
import { continuing, prepared, unforced, type ChatRequest, type Continuation } from './turn-request.js';

/** What the user says: text, or content blocks. */
export type Prompt = string | readonly InputBlock[];

/** What `prepare` gets beside the request. */
export interface PrepareContext {
  /** Counts the turns of this run, from 1. */
  readonly turn: number;
  /** What the conversation has been billed so far. It includes the state of `resume`, and a chat's earlier runs. */
  readonly usage?: Usage;
}

/** `PrepareContext` as a run gives it. Only a direct call of `prepare`, as in a test, may leave `usage` out. */
export type RunContext = Required<PrepareContext>;

/** How a conversation is run. */
export interface ConverseOptions<Context = PrepareContext> extends StreamOptions, ToolOptions {
  /** The most turns in one run. A turn's retries and mended copies do not count. Default: 20. */
  readonly maxTurns?: number | undefined;
  /**
   * Answers with the request to send for this turn. Its changes reach neither the history nor the next turn. Only the
   * tools in that request can run, and it may add defined tools.
   */
  readonly prepare?:
    | ((
        request: MessageRequest,
        context: Context,
      ) => MessageRequest | PromiseLike<MessageRequest> | Subscribable<MessageRequest>)
    | undefined;
  /** Whether a history that the API refuses is tried again as a mended copy. Default: `true`. */
  readonly mend?: boolean | undefined;
  /** A value ends the run under way, with a `done` whose reason is `stopped`. */
  readonly stop?: ObservableInput<unknown> | undefined;
  /** A stored state to go on from, in place of `request.messages`. The events fold onto it. */
  readonly resume?: State | undefined;
  /** The user's next message. It cancels the calls that `resume` waits for, and gives up a request that it left. */
  readonly prompt?: Prompt | undefined;
}

const MAX_TURNS = 20;

/**
 * The whole tool loop: request, reply, tools, and request again, until `done`.
 * Cold: each subscription is one run. Unsubscribing aborts the request and the tools. Fails with a `ClaudeError`.
 */
export function converse(
  transport: Transport,
  request: ChatRequest<GivenTurn>,
  options: ConverseOptions<RunContext> & ({ readonly resume: State } | { readonly prompt: Prompt }),
): Observable<ClaudeEvent>;
export function converse(
  transport: Transport,
  request: MessageRequest<GivenTurn>,
  options?: ConverseOptions<RunContext>,
): Observable<ClaudeEvent>;
export function converse(
  transport: Transport,
  given: ChatRequest<GivenTurn>,
  options: ConverseOptions<RunContext> = {},
): Observable<ClaudeEvent> {
  const request = given as ChatRequest;
  const { resume, prompt } = options;
  return defer(() => {
    const isResumed = resume !== undefined;
    const state = isResumed ? restore(resume) : initialState;
    return run(transport, request, options, {
      state,
      isResumed,
      prompt,
      promptIsOneTurn: isResumed && Boolean(prompt),
    });
  }).pipe(toEvents());
}

/** Where a run starts. */
export interface RunStart {
  readonly state: State;
  /** Whether readers have `state`. If not, the history is `request.messages`, and the first event carries it. */
  readonly isResumed: boolean;
  /** With no prompt, a resumed run takes up the run that `state` left unfinished. */
  readonly prompt?: Prompt | undefined;
  /** Whether what the user asks is one turn, as in a chat. Otherwise it is all user turns since the reply before. */
  readonly promptIsOneTurn: boolean;
}

/** The steps of one run: the plan of a tool loop, handed to `loop`. Throws an error of the kind `config` on a bad option. */
export function run(
  transport: Transport,
  request: ChatRequest,
  options: ConverseOptions<RunContext>,
  runStart: RunStart,
): Observable<Step> {
  const { state, promptIsOneTurn } = runStart;
  const opening = openingOf(runStart, request);
  const { maxTurns = MAX_TURNS, concurrency = Infinity, mend = true, prepare = (same) => same } = options;
  if (!(maxTurns >= 1 && concurrency >= 1)) throw new ClaudeError('config', 'maxTurns and concurrency start at 1');
  const declared = declareTools(withTools(request, options.tools), options.tools);
  const mayForce = opening || !answersCalls(withResults(state));

  const requestFor = (turn: number, conversation: Omit<State, 'messages'> & Continuation): Observable<TurnRequest> => {
    const fields = turn === 1 && mayForce ? declared.request : unforced(declared.request);
    const usage = addUsage(state.usage, billed(conversation));
    const request$ = prepared(() => prepare(continuing(fields, conversation), { turn, usage }));
    return request$.pipe(map((ready) => declareTools(ready, declared.tools)));
  };

  const askWith: AskWith = (mended, watch) =>
    asking(transport, (from) => requestFor(from.turn, { ...from.state, ...mended }), options, watch);

  /** A stored state does not hold the tools of the request that led to its calls, so that request is made anew. */
  const answerStoredCalls = ({ state }: Position): Observable<ClaudeEvent> => {
    if (!isWaiting(state)) return EMPTY;
    const request$ = requestFor(repliesSincePrompt(state.messages), {
      ...state,
      messages: state.messages.slice(0, -1),
    });
    return request$.pipe(switchMap(({ tools }) => runCalls(state, { ...options, tools })));
  };

  const plan: Plan = {
    open: (start) => {
      if (opening) return of(...interruptedCalls(state), opening);
      return state.unfinished ? answerStoredCalls(start) : of(done(start, state.reason));
    },
    ask: mend ? mending(askWith, { followsRefusal: state.reason === 'refusal', promptIsOneTurn }) : askWith(),
    answer: ({ state, turn, attempt }) =>
      turn < maxTurns ? runCalls(state, { ...options, tools: attempt!.tools }) : EMPTY,
    follow: (last) => {
      if (!goesOn(last.state, request)) return done(last, last.state.unfinished?.stopReason);
      if (last.turn >= maxTurns) return done(last, 'max_turns');
      return isWaiting(last.state) ? done(last, 'paused') : nextTurn(last);
    },
  };
  const start = opening || !state.unfinished ? state : reopen(state);
  return loop({ state: { ...start, usage: {} }, turn: 0 }, plan, options.stop);
}

/** The first event of a run, unless it takes up an unfinished one. The history travels once; later prompts come alone. */
function openingOf({ isResumed, prompt }: RunStart, { messages }: ChatRequest): EventOf<'turn_start'> | undefined {
  const start = { type: 'turn_start', turn: 1 } as const;
  if (prompt === undefined) return isResumed ? undefined : { ...start, messages };
  if ((isString(prompt) ? prompt.trim() : prompt).length === 0) throw new ClaudeError('config', 'The prompt is empty');
  const turn: Turn = { role: 'user', content: prompt };
  return isResumed ? { ...start, prompt: turn } : { ...start, messages: [...(messages ?? []), turn] };
}

function repliesSincePrompt(history: History): number {
  return history.slice(lastPrompt(history) + 1).filter(({ role }) => role === 'assistant').length;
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
