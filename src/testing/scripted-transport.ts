import { asyncScheduler, defer, finalize, isObservable, mergeMap, of, throwError, type Observable } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { ClaudeError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import type { MessageRequest } from '../protocol/messages.js';
import type { Transport } from '../transport/options.js';

/**
 * The response to one request: an Observable of events or of arrays of events, such as `cold(…)`, or else an array of
 * events or an error, which arrives at once.
 */
export type ScriptedTurn =
  Observable<TransportEvent | readonly TransportEvent[]> | readonly TransportEvent[] | ClaudeError;

/** A transport that remembers how it was used. */
export interface ScriptedTransport extends Transport {
  /** Each request so far, retries included. */
  readonly requests: MessageRequest[];
  /** When each request began and ended, for `expectSubscriptions`. */
  readonly subscriptions: { subscribedFrame: number; unsubscribedFrame: number }[];
}

/** Answers each request with the next of `turns`. One request too many is an error that says so. */
export function scriptedTransport(...turns: ScriptedTurn[]): ScriptedTransport {
  const requests: ScriptedTransport['requests'] = [];
  const subscriptions: ScriptedTransport['subscriptions'] = [];
  const transport: Transport = (request) =>
    defer(() => {
      const count = requests.push(request);
      const turn = turns[count - 1] ?? new ClaudeError('config', `The script has no turn for request ${count}`);
      // A strict comparison also checks the class of a subscription log, and this is the only public way to make one.
      const log = TestScheduler.parseMarblesAsSubscriptions('^');
      log.subscribedFrame = asyncScheduler.now();
      subscriptions.push(log);
      const turn$ = isObservable(turn) ? turn : turn instanceof ClaudeError ? throwError(() => turn) : of(turn);
      return turn$.pipe(
        mergeMap((events) => [events].flat()),
        finalize(() => (log.unsubscribedFrame = asyncScheduler.now())),
      );
    });
  return Object.assign(transport, { requests, subscriptions });
}
