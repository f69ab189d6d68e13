import { concat, connect, defer, EMPTY, merge, of, repeat, switchMap, takeWhile, tap, type Observable } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import { isLoopType, type ClaudeEvent, type EventOf } from '../protocol/events.js';
import { isObject, type MessageRequest } from '../protocol/messages.js';
import { clientCalls, echo } from '../state/history.js';
import { inPlace } from '../state/put.js';
import { advance, initialState, type State } from '../state/reduce.js';
import { runCalls, type ToolOptions } from '../tools/run-calls.js';
import { declare } from '../tools/tool.js';
import type { Transport } from '../transport/options.js';
import { ofType } from './operators.js';
import { requestReply, type StreamOptions } from './stream.js';

/** How a conversation is run. */
export interface ConverseOptions extends StreamOptions, ToolOptions {
  /** The most requests in one run, retries aside. Default: 20. */
  readonly maxTurns?: number;
  /** Returns the request to send for this turn. Its changes reach neither the history nor the next turn. */
  readonly prepare?: (request: MessageRequest, context: { readonly turn: number }) => MessageRequest;
}

/**
 * The whole tool loop: request, reply, tools, and request again, until `done`.
 * Cold: each subscription is one run. Unsubscribing aborts the request and the tools. Fails with a `ClaudeError`.
 */
export function converse(
  transport: Transport,
  request: MessageRequest,
  options: ConverseOptions = {},
): Observable<ClaudeEvent> {
  const { maxTurns = 20, concurrency = 1, prepare = (same) => same } = options;
  return defer(() => {
    if (!(maxTurns >= 1 && concurrency >= 1)) throw new ClaudeError('config', 'maxTurns and concurrency start at 1');
    const declared = withTools(request, options);
    let state = initialState;
    let turn = 0;
    let ending: ClaudeEvent | undefined;

    const start$ = defer(() =>
      of<ClaudeEvent>({ type: 'turn_start', turn: ++turn, ...(turn === 1 && { messages: request.messages }) }),
    );

    const reply$ = defer(() => requestReply(transport, prepare(continuing(declared, state), { turn }), turn, options));

    const answer = ({ message, invalidInputs = {} }: EventOf<'turn_end'>): Observable<ClaudeEvent> => {
      const { stop_reason: reason = null } = message;
      const calls = clientCalls(echo(message));
      const goesOn = calls.length > 0 || reason === 'pause_turn' || (reason === 'compaction' && !request.compaction);
      if (goesOn && turn < maxTurns) return runCalls(calls, invalidInputs, options);
      ending = { type: 'done', reason: goesOn ? 'max_turns' : reason, usage: state.usage };
      return EMPTY;
    };

    const remember = tap<ClaudeEvent>((event) => {
      if (isLoopType(event.type)) state = advance(state, event, inPlace);
    });

    const turn$ = concat(start$, reply$).pipe(
      remember,
      connect((event$) => merge(event$, event$.pipe(ofType('turn_end'), switchMap(answer), remember))),
    );

    // `repeat` and not recursion, so that the pipeline is no deeper in the hundredth turn than in the first.
    return defer(() => (ending ? of(ending) : turn$)).pipe(
      repeat(),
      takeWhile(({ type }) => type !== 'done', true),
    );
  });
}

/** `request` with the history and the container of `state`. */
export function continuing(request: Partial<MessageRequest>, { messages, container: id }: State): MessageRequest {
  const container = isObject(request.container) ? { ...request.container, id } : id;
  return { ...request, messages, ...(id && { container }) } as MessageRequest;
}

function withTools(request: MessageRequest, { tools = [] }: ConverseOptions): MessageRequest {
  const given = request.tools ?? [];
  const ours = tools.filter(({ name }) => !given.some((tool) => 'name' in tool && tool.name === name));
  return ours.length > 0 ? { ...request, tools: [...given, ...ours.map(declare)] } : request;
}
