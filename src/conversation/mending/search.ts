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

/** Yields each copy to send. If the API rejects that copy, `next` takes the rejection. */
export type Search = Generator<Copy, void, Rejection>;

const REFUSAL: Rejection = { state: {} };
/** A server that names one block at a time must leave some requests for the guesses. */
const MOST_NAMED_ROUNDS = 6;

/** The history itself, and then the copies to send in its place. After a refusal, the history itself is skipped. */
export function* search(original: Copy, followsRefusal: boolean): Search {
  const sentBefore = new Set<string>();

  /** The copies for what the error says, and then the guesses. `round` counts the copies that `base` is built on. */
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
    // The error may pass by itself, so the unchanged request goes first, unless it has been retried already.
    if (guesses.length > 0 && !(error.retryable && number > 1)) guesses.unshift(base);
    // A guess can itself cause the next error, so no second guess builds on it.
    yield* tryEach(guesses, false);

    /** A different error suggests that a copy has overcome this one, so the search then goes on from that copy. */
    function* tryEach(copies: readonly Copy[], mayGuessAfter: boolean): Search {
      for (const copy of copies) {
        const key = copy.changes.join();
        if (copy !== base && sentBefore.has(key)) continue;
        sentBefore.add(key);
        const rejection = yield copy;
        if (wordsOf(rejection.state.error) !== wordsOf(error))
          yield* searchFrom(copy, rejection, round + 1, mayGuessAfter);
      }
    }
  }

  // The API would refuse the history itself again, and bill for it. It is sent only if there is no copy to offer.
  if (followsRefusal) yield* searchFrom(original, REFUSAL);
  if (sentBefore.size > 0) return;
  const rejection = yield original;
  yield* searchFrom(original, rejection);
}

/** The copies that differ from `base`. Each starts from `base`, so their losses never add up. */
function copiesOf(base: Copy, mends: readonly Mend[]): Copy[] {
  return mends.map((mend) => mend(base)).filter(({ changes }) => changes.length > base.changes.length);
}

const wordsOf = (error: ErrorJson | undefined): string => [error?.message, error?.paths].join();
