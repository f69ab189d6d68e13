import {
  connect,
  defer,
  EMPTY,
  filter,
  map,
  merge,
  NEVER,
  of,
  pipe,
  startWith,
  type Observable,
  type OperatorFunction,
} from 'rxjs';
import { inOrder, queueMap } from '../flow/in-order.js';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent, EventOf } from '../protocol/events.js';
import type { GivenTurn, InputBlock, Turn } from '../protocol/messages.js';
import type { History } from '../state/history.js';
import { initialState, openCalls, type State } from '../state/state.js';
import { restore } from '../state/stored.js';
import type { Transport } from '../transport/options.js';
import { run, type ConverseOptions } from './converse.js';
import { fail, type Step } from './step.js';
import type { ChatRequest } from './turn-request.js';

/** What the user says: text, or content blocks. */
export type Prompt = string | readonly InputBlock[];

/** How a chat is run. */
export interface ChatOptions extends ConverseOptions {
  /** What happens to a prompt that arrives during a run. Default: `queue`. */
  readonly whenBusy?: 'queue' | 'interrupt' | 'drop' | undefined;
}

/** What a chat carries from one run to the next. */
interface Standing {
  readonly state: State;
  /** Whether a turn has started, so that readers have the history. */
  readonly opened: boolean;
}

/** Takes a prompt's place for the run that a stored state left unfinished. */
const RESUME = Symbol('resume');
type Cue = Prompt | typeof RESUME;

/**
 * Runs `converse` for each prompt, on one continuing history. Each run ends with a `done` or an `error` event, and
 * the chat goes on after either. Completes when the prompts and the last run have.
 */
export function chat(
  transport: Transport,
  request: ChatRequest<GivenTurn>,
  options: ChatOptions = {},
): OperatorFunction<Prompt, ClaudeEvent> {
  return pipe(
    chatSteps(transport, request as ChatRequest, options),
    map(({ event }) => event),
  );
}

/** `chat`, with the state after each event. */
export function chatSteps(
  transport: Transport,
  request: ChatRequest,
  options: ChatOptions,
): OperatorFunction<Prompt, Step> {
  const { stop = NEVER, whenBusy = 'queue', resume } = options;
  return connect((prompt$) => {
    const fresh: State = { ...initialState, messages: (request.messages ?? []) as History };
    const first = resume === undefined ? fresh : restore(resume);
    const runOptions = { ...options, stop: merge(stop, whenBusy === 'interrupt' ? prompt$ : NEVER) };

    const runFor = (cue: Cue, { state, opened }: Standing): Observable<Step> => {
      if (cue === RESUME && !wasCutOff(state)) return EMPTY;
      // Sent with every prompt, `compaction` would summarize for ever and never answer.
      const fields = opened ? { ...request, compaction: undefined } : request;
      try {
        const known = opened || resume !== undefined;
        const opening = cue === RESUME ? undefined : announce(cue, known ? undefined : state.messages);
        return run(transport, fields, runOptions, { state, opening, promptIsOneTurn: true });
      } catch (thrown) {
        return of(fail({ state, turn: 0 }, thrown));
      }
    };

    return prompt$.pipe(
      startWith<Cue>(RESUME),
      oneRunAtATime(runFor, first, whenBusy === 'drop'),
      // A handler may stop or prompt. What that causes must wait until its own event has been delivered.
      inOrder(),
    );
  });
}

/** Starts each run from the state that the one before it left. */
function oneRunAtATime(
  runFor: (cue: Cue, standing: Standing) => Observable<Step>,
  first: State,
  dropsWhenBusy: boolean,
): OperatorFunction<Cue, Step> {
  return (cue$) =>
    defer(() => {
      let standing: Standing = { state: first, opened: false };
      const carry = (step: Step): Step => {
        standing = { state: step.state, opened: standing.opened || step.turn > 0 };
        return step;
      };
      return cue$.pipe(
        filter((cue) => cue === RESUME || !(dropsWhenBusy && standing.state.busy)),
        queueMap((cue) => runFor(cue, standing)),
        map(carry),
      );
    });
}

/** A run that was stopped, or that reached `maxTurns`, ended as the caller wished: the chat waits for a prompt. */
function wasCutOff(state: State): boolean {
  return state.busy || state.error !== undefined || openCalls(state).length > 0;
}

/** The history travels once. After that, each run announces its prompt alone. */
function announce(content: Prompt, history: History | undefined): EventOf<'turn_start'> {
  if ((typeof content === 'string' ? content.trim() : content).length === 0) {
    throw new ClaudeError('config', 'The prompt is empty');
  }
  const prompt: Turn = { role: 'user', content };
  return { type: 'turn_start', turn: 1, ...(history ? { messages: [...history, prompt] } : { prompt }) };
}
