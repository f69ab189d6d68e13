import {
  concatMap,
  concatWith,
  connect,
  defer,
  EMPTY,
  filter,
  map,
  merge,
  NEVER,
  observeOn,
  of,
  queueScheduler,
  takeUntil,
  tap,
  type Observable,
  type ObservableInput,
  type OperatorFunction,
} from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import type { ClaudeEvent } from '../protocol/events.js';
import type { InputBlock, MessageRequest, Turn, Usage } from '../protocol/messages.js';
import type { History } from '../state/history.js';
import { inPlace } from '../state/put.js';
import { advance, initialState, type State } from '../state/reduce.js';
import { addUsage } from '../state/usage.js';
import type { Transport } from '../transport/options.js';
import { continuing, converse, type ConverseOptions } from './converse.js';
import { errorsAsEvents } from './operators.js';

/** What the user says: text, or content blocks. */
export type Prompt = string | readonly InputBlock[];

/** A request whose `messages`, if it has any, are the history to continue. */
export type ChatRequest = Pick<MessageRequest, 'model' | 'max_tokens'> & Partial<MessageRequest>;

/** How a chat is run. */
export interface ChatOptions extends ConverseOptions {
  /** Each value ends the run under way, with a `done` whose reason is `stopped`. */
  readonly stop?: ObservableInput<unknown>;
  /** What happens to a prompt that arrives during a run. Default: `queue`. */
  readonly whenBusy?: 'queue' | 'interrupt' | 'drop';
}

/**
 * Runs `converse` for each prompt, on one continuing history. Each run ends with a `done` or an `error` event, and
 * the chat goes on after either. Completes when the prompts and the last run have.
 */
export function chat(
  transport: Transport,
  request: ChatRequest,
  options: ChatOptions = {},
): OperatorFunction<Prompt, ClaudeEvent> {
  const { stop = NEVER, whenBusy = 'queue' } = options;
  return connect((prompt$) => {
    let state: State = { ...initialState, messages: (request.messages ?? []) as History };
    let opened = false;
    const stop$ = merge(stop, whenBusy === 'interrupt' ? prompt$ : NEVER);

    const run = (content: Prompt): Observable<ClaudeEvent> => {
      const prompt: Turn = { role: 'user', content };
      let usage: Usage = {};

      const conversation$ = defer(() => {
        if ((typeof content === 'string' ? content.trim() : content).length === 0) {
          throw new ClaudeError('config', 'The prompt is empty');
        }
        // Sent with every prompt, `compaction` would summarize for ever and never answer.
        const { messages, ...fields } = continuing(opened ? { ...request, compaction: undefined } : request, state);
        return converse(transport, { ...fields, messages: [...messages, prompt] }, options);
      });

      // The history travels once. After that, each run announces its prompt alone.
      const abridge = (event: ClaudeEvent): ClaudeEvent =>
        opened && event.type === 'turn_start' && event.messages ? { type: 'turn_start', turn: 1, prompt } : event;

      return conversation$.pipe(
        errorsAsEvents(),
        takeUntil(stop$),
        concatWith(defer(() => (state.busy ? of<ClaudeEvent>({ type: 'done', reason: 'stopped', usage }) : EMPTY))),
        map(abridge),
        tap((event) => {
          opened ||= event.type === 'turn_start';
          if (event.type === 'turn_end') usage = addUsage(usage, event.message.usage);
          state = advance(state, event, inPlace);
        }),
      );
    };

    return prompt$.pipe(
      filter(() => whenBusy !== 'drop' || !state.busy),
      concatMap(run),
      // A handler may stop or prompt. What that causes must wait until its own event has been delivered.
      observeOn(queueScheduler),
    );
  });
}
