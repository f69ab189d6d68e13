// Which copies of a rejected history are sent, and in which order.
import type { ErrorJson } from '../../protocol/errors.js';
import type { History } from '../../state/history.js';
import type { State } from '../../state/state.js';
import type { Step } from '../step.js';
import type { Copy } from './copy.js';
import { guessesAfter, guessesAfterRefusal } from './guesses.js';
import { isTooLong, makeRoom } from './make-room.js';
import { correct, type Mend } from './mends.js';
import { namesNewestPrompt, withoutNamed } from './named.js';

/** The end of an attempt that the API rejected: with an error, or else with the stop reason `refusal`. */
type Rejection = Pick<Step, 'attempt'> & { readonly state: Pick<State, 'error'> };

/** Yields each copy to send. If the API rejects that copy, pass the rejection to `next` to get another. */
export type Search = Generator<Copy, void, Rejection>;

const REFUSAL: Rejection = { state: {} };
/** Limits the rounds for a server that names one bad block at a time, so that some requests remain for guesses. */
const MOST_NAMED_ROUNDS = 6;

/**
 * Yields the unchanged history, and then the copies to send in its place. If the previous run ended in a refusal, the
 * copies come first, and the unchanged history is yielded only if there are none.
 */
export function* search(original: Copy, followsRefusal: boolean): Search {
  const sentBefore = new Set<string>();

  /**
   * Yields the copies that fix what the error names, and then the guesses. `round` counts the rejected copies that led
   * to `base`.
   */
  function* searchFrom(base: Copy, { attempt, state: { error } }: Rejection, round = 0, mayGuess = true): Search {
    if (!error) return yield* tryEach(copiesOf(base, guessesAfterRefusal(base.messages)), mayGuess);
    const { request, number } = attempt!;
    const sent = request.messages as History;
    if (namesNewestPrompt(error, sent)) return;

    const named = round < MOST_NAMED_ROUNDS ? copiesOf(base, withoutNamed(error, sent)) : [];
    if (named.length > 0) {
      yield* tryEach([...copiesOf(base, [correct]), ...named], mayGuess);
    } else if (isTooLong(error)) {
      const [shorter] = copiesOf(base, [makeRoom(error, request, round)]);
      if (shorter) yield* searchFrom(shorter, yield shorter, round + 1, mayGuess);
      return;
    }

    const guesses = mayGuess ? copiesOf(base, guessesAfter(error, request)) : [];
    // The error may be temporary, so send the unchanged request first, unless it has been retried already.
    if (guesses.length > 0 && !(error.retryable && number > 1)) guesses.unshift(base);
    // A guess may itself cause the next error. After a guess, try only the mends that this next error calls for.
    yield* tryEach(guesses, false);

    /**
     * Yields each copy that has not been sent yet. If a copy gets a different error, it has probably fixed the first
     * one, so the search continues from that copy.
     */
    function* tryEach(copies: readonly Copy[], mayGuessAfter: boolean): Search {
      for (const copy of copies) {
        const key = copy.changes.join();
        if (copy !== base && sentBefore.has(key)) continue;
        sentBefore.add(key);
        const rejection = yield copy;
        if (errorKey(rejection.state.error) !== errorKey(error))
          yield* searchFrom(copy, rejection, round + 1, mayGuessAfter);
      }
    }
  }

  // The unchanged history would get another refusal, which is billed. Send it only if there is no copy to try.
  if (followsRefusal) yield* searchFrom(original, REFUSAL);
  if (sentBefore.size > 0) return;
  const rejection = yield original;
  yield* searchFrom(original, rejection);
}

/** Applies each mend to `base` separately, so that their losses never add up. Skips a mend that changes nothing. */
function copiesOf(base: Copy, mends: readonly Mend[]): Copy[] {
  return mends.map((mend) => mend(base)).filter(({ changes }) => changes.length > base.changes.length);
}

const errorKey = (error: ErrorJson | undefined): string => [error?.message, error?.paths].join();
