import { of, startWith, switchMap, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { branch } from '../../flow/branch.js';
import { stage } from '../../flow/stage.js';
import { blameOf } from '../../protocol/blame.js';
import type { ErrorJson } from '../../protocol/errors.js';
import type { EventOf } from '../../protocol/events.js';
import { isHistory } from '../../protocol/well-formed.js';
import { lastPrompt, type History } from '../../state/history.js';
import type { Ask } from '../loop.js';
import { record, type Position, type Step } from '../step.js';
import type { Arrival } from '../until-whole.js';
import { historyOf, quote, type Copy } from './copy.js';
import { search } from './search.js';

/**
 * Makes an `Ask` that sends the history of `mend` in place of the run's history, and pipes the reply through `watch`.
 */
export type AskWith = (mend?: EventOf<'mend'>, watch?: MonoTypeOperatorFunction<Arrival>) => Ask;

/** What mending needs to know of a run. */
export interface MendingContext {
  /** Whether the run before ended with the stop reason `refusal`. */
  readonly followsRefusal: boolean;
  /** Whether the run's prompt is one turn, as in a chat. Otherwise it is all user turns since the previous reply. */
  readonly promptIsOneTurn: boolean;
}

const MOST_COPIES = 12;

/**
 * Makes an `Ask` that sends mended copies of the history when the API rejects it. If the API accepts a copy, a `mend`
 * event makes that copy the history. Rejected copies change nothing.
 */
export function mending(askWith: AskWith, { followsRefusal, promptIsOneTurn }: MendingContext): Ask {
  return (turnStart) => {
    const { messages } = turnStart.state;
    // Do not mend a malformed history. The API's own error explains best what is wrong with it.
    if (!isHistory(messages)) return askWith()(turnStart);
    const original = { messages, promptStart: promptStartOf(messages, promptIsOneTurn), changes: [] };
    const copies = search(original, followsRefusal && turnStart.turn === 1);

    /** Sends `copy`, and the next copy if this one is rejected. If none helps, the run fails with `firstFailure`. */
    const send = (from: Position, copy: Copy, rejections: number, firstFailure?: Step): Observable<Step> => {
      const mend = copy.changes.length > 0 ? mendEvent(copy, firstFailure?.state.error) : undefined;
      let accepted = false;

      const announce = stage<Arrival, Arrival>((output) => ({
        next: (arrival) => {
          if (!accepted && showsAcceptance(arrival)) {
            accepted = true;
            output.next(mend!);
          }
          output.next(arrival);
        },
      }));

      const conclude = (end: Step): Observable<Step> => {
        const { attempt, state } = end;
        const { error } = state;
        // A copy that failed with the kind `config` never reached the API, so its error says nothing of the history.
        if (error?.kind === 'config') return of(firstFailure ?? end);
        // A refusal of a copy that followed an error ends the search: the error is gone, and each further copy would be
        // billed.
        const isRefusal = state.unfinished?.stopReason === 'refusal' && !firstFailure;
        const isRejected = error
          ? attempt && !attempt.shown && blameOf(error, attempt.request) === 'history'
          : isRefusal;
        if (accepted || !isRejected) return of(end);
        const next = rejections < MOST_COPIES && copies.next(end).value;
        if (!next) return of(firstFailure ?? end);
        // Pass the attempt on, so that all copies count against one `maxRetries`.
        if (error) return send({ ...from, attempt }, next, rejections + 1, firstFailure ?? end);
        // A refusal is a complete reply, so subscribers get its `turn_end` and then a new `turn_start`.
        const restart = record(end, { type: 'turn_start', turn: end.turn });
        return send(restart, next, rejections + 1).pipe(startWith(end, restart));
      };

      return askWith(mend, mend && announce)(from).pipe(branch(endsReply, switchMap(conclude)));
    };

    return send(turnStart, copies.next().value!, 0);
  };
}

const endsReply = ({ event }: Step): boolean => event.type === 'turn_end' || event.type === 'error';

/** The index of the turn at which the user's latest prompt starts. */
function promptStartOf(history: History, isOneTurn: boolean): number {
  const last = lastPrompt(history);
  return isOneTurn ? last : history.findLastIndex(({ role }, at) => role === 'assistant' && at < last) + 1;
}

function mendEvent(copy: Copy, error: ErrorJson | undefined): EventOf<'mend'> {
  const cause = error ? quote(error.message, 200) : 'refusal';
  return {
    type: 'mend',
    description: `Mended a history that the API refused (${cause}): ${copy.changes.join(', ')}`,
    messages: historyOf(copy),
    ...(error && { error }),
    ...(copy.dropsContainer && { dropsContainer: true }),
  };
}

/**
 * Whether `event` shows that the API has accepted the request. An empty `message_start` is no proof: a gateway sends
 * one before it has asked the API, and a refusal also starts with one. The event has not been checked yet, so any of
 * its fields may be missing.
 */
function showsAcceptance(event: Arrival): boolean {
  if (event.type === 'message_start')
    return event.message?.content?.length > 0 && event.message.stop_reason !== 'refusal';
  if (event.type === 'message_delta') return (event.delta?.stop_reason ?? 'refusal') !== 'refusal';
  return event.type === 'content_block_start';
}
