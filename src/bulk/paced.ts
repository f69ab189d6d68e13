import { asyncScheduler, defer, of, retry, switchMap, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { retryOrError } from '../conversation/retries.js';
import { stage } from '../flow/stage.js';
import { ClaudeError } from '../protocol/errors.js';
import type { TransportEvent } from '../protocol/events.js';
import type { MessageRequest, Usage } from '../protocol/messages.js';
import type { Transport } from '../transport/options.js';
import {
  accepted,
  countedInput,
  countedOutput,
  estimate,
  gauged,
  heard,
  sent,
  throttled,
  type Pace,
  type SentRequest,
} from './pace.js';
import { createQueue } from './queue.js';

type Learn = (change: (pace: Pace) => Pace) => void;

/** A request that can never fit the limit gets a 429 every time, so it is resent only so often. */
const RESENDING = { maxRetries: 4, random: () => 0 };

/**
 * A transport that sends as fast as the rate limits allow, and no faster. All who share it share one limit.
 *
 * It learns each model's limits from the response headers, or else from 429s. The requests to a model go in order,
 * and unsubscribing leaves the queue. A 429 pauses all requests, and the one that got it is sent again first. Its
 * subscriber sees only a fifth 429, or one that asks for a wait of more than a minute.
 */
export function paced(transport: Transport): Transport {
  return sharedPacing()(transport);
}

/** Gives a `paced` whose transports all share one queue and one limit. */
export function sharedPacing(): (transport: Transport) => Transport {
  const queue = createQueue();
  let places = 0;

  const sendInTurn = (transport: Transport, request: MessageRequest, place: number): Observable<TransportEvent> => {
    const learn: Learn = (change) => queue.learn(request.model, change);
    let outgoing: SentRequest;

    const send = (pace: Pace): Observable<TransportEvent> => {
      const load = { characters: JSON.stringify(request).length, maxTokens: request.max_tokens };
      outgoing = { ...load, expected: estimate(pace, load), sentAt: asyncScheduler.now() };
      learn((known) => sent(known, outgoing));
      return defer(() => transport(request)).pipe(learnFromReply(learn, outgoing));
    };

    /** After a 429 the request goes back into the queue at once, and the queue does the waiting. */
    const pauseQueue = (thrown: unknown, number: number): Observable<unknown> => {
      if (!isThrottling(thrown)) throw thrown;
      const now = asyncScheduler.now();
      const outcome = retryOrError(thrown, { number }, RESENDING);
      const waitMs = outcome instanceof ClaudeError ? (thrown.retryAfterMs ?? 0) : outcome.delayMs;
      queue.holdUntil(now + waitMs);
      learn((known) => throttled(heard(known), outgoing, now, waitMs));
      if (outcome instanceof ClaudeError) throw thrown;
      return of(outcome);
    };

    return queue.turn(request.model, place).pipe(switchMap(send), retry({ delay: pauseQueue }));
  };

  return (transport) => (request) => defer(() => sendInTurn(transport, request, places++));
}

/** Whether `thrown` is a 429 about a rate limit. A 429 about money cannot be retried. */
export function isThrottling(thrown: unknown): thrown is ClaudeError {
  return thrown instanceof ClaudeError && thrown.status === 429 && thrown.retryable;
}

/** Reads the limits and the token counts from the events. Drops the `response` of a 429, since another may follow. */
function learnFromReply(learn: Learn, outgoing: SentRequest): MonoTypeOperatorFunction<TransportEvent> {
  return stage((output) => {
    let outputTokens: number | undefined;

    const next = (event: TransportEvent): void => {
      if (event.type === 'response') {
        learn((pace) => gauged(pace, event.rateLimits ?? {}));
        if (event.status === 429) return;
        if (event.status >= 400) learn((pace) => accepted(pace, outgoing));
      } else if (event.type === 'message_start') {
        const usage: Usage = event.message?.usage ?? {};
        const { input_tokens: fresh, cache_creation_input_tokens: cached } = usage;
        outputTokens = usage.output_tokens;
        learn((pace) => accepted(heard(pace), outgoing));
        if (isCount(fresh)) learn((pace) => countedInput(pace, outgoing, fresh + (isCount(cached) ? cached : 0)));
      } else if (event.type === 'message_delta') {
        outputTokens = event.usage?.output_tokens ?? outputTokens;
      } else if (event.type === 'message_stop') {
        const tokens = outputTokens;
        if (isCount(tokens)) learn((pace) => countedOutput(pace, outgoing, tokens));
      }
      output.next(event);
    };

    const error = (thrown: unknown): void => {
      // A 429 must pause the queue before anything lets the next request go.
      if (!isThrottling(thrown)) learn(heard);
      output.error(thrown);
    };

    return { next, error };
  });
}

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
