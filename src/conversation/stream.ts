import { EMPTY, of, type Observable } from 'rxjs';
import type { ClaudeEvent } from '../protocol/events.js';
import type { GivenTurn, MessageRequest } from '../protocol/messages.js';
import { initialState } from '../state/state.js';
import type { Transport } from '../transport/options.js';
import { loop, toEvents, type Plan } from './loop.js';
import { done, type StreamOptions } from './step.js';

/**
 * One reply, with retries: `turn_start`, the API's events, `turn_end`, `done`. No tool runs.
 * Cold: each subscription sends the request, and unsubscribing aborts it. Fails with a `ClaudeError`.
 */
export function stream(
  transport: Transport,
  given: MessageRequest<GivenTurn>,
  options: StreamOptions = {},
): Observable<ClaudeEvent> {
  const request = given as MessageRequest;
  const plan: Plan = {
    open: () => of({ type: 'turn_start', turn: 1, messages: request.messages }),
    request: () => of(request),
    answer: () => EMPTY,
    follow: (last) => done(last, last.state.unfinished?.stopReason),
  };
  // The options of a chat may be handed in, and their `stop` is not for one reply.
  return loop(transport, { state: initialState, turn: 0 }, plan, { ...options, stop: undefined }).pipe(toEvents());
}
