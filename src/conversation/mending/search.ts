// Which copies of a rejected history are sent, and in which order.
import type { ErrorJson } from '../../protocol/errors.js';
import type { History } from '../../state/history.js';
import type { Attempt } from '../step.js';
import type { Copy } from './copy.js';
import { guessesAfter, guessesAfterRefusal } from './guesses.js';
import { isTooLong, makeRoom } from './make-room.js';
import { correct, type Mend } from './mends.js';
import { namesNewestPrompt, withoutNamed } from './named.js';

/** An attempt that the API rejected: with an `error`, or else with the stop reason `refusal`. */
export interface Rejection {
  readonly attempt?: Attempt | undefined;
  readonly error?: ErrorJson | undefined;
}

/** Yields each copy to send. If the API rejects that copy, `next` takes the rejection. */
export type Search = Generator<Copy, void, Rejection>;

/** A server that names one block at a time must leave some requests for the guesses. */
const MOST_NAMED_ROUNDS = 6;

/** The history itself, and then the copies to send in its place. After a refusal, the history itself is skipped. */
export function* search(original: Copy, followsRefusal: boolean): Search {
  const tried = new Set<string>();

  /** Each mend starts from `base`, so that the losses of those that do not help never add up. */
  const copiesOf = (base: Copy, mends: readonly Mend[]): Copy[] =>
    mends.flatMap((mend) => {
      const copy = mend(base);
      const key = copy.changes.join();
      if (copy.changes.length === base.changes.length || tried.has(key)) return [];
      tried.add(key);
      return copy;
    });

  function* mend(base: Copy, { attempt, error }: Rejection, round: number, mayGuess: boolean): Search {
    /** Another error suggests that a copy has overcome this one, so the search then builds on that copy. */
    function* send(copies: readonly Copy[], mayGuessNext: boolean, alwaysBuilds = false): Search {
      for (const copy of copies) {
        const next = yield copy;
        if (alwaysBuilds || wordsOf(next.error) !== wordsOf(error)) yield* mend(copy, next, round + 1, mayGuessNext);
      }
    }

    if (!error) return yield* send(copiesOf(base, guessesAfterRefusal(base.messages)), mayGuess);
    const { request, number } = attempt!;
    const sent = request.messages as History;
    if (namesNewestPrompt(error, sent)) return;

    const named = round < MOST_NAMED_ROUNDS ? copiesOf(base, withoutNamed(error, sent)) : [];
    if (named.length > 0) yield* send([...copiesOf(base, [correct]), ...named], mayGuess);
    else if (isTooLong(error)) return yield* send(copiesOf(base, [makeRoom(error, request, round)]), mayGuess, true);

    const guesses = mayGuess ? copiesOf(base, guessesAfter(error, request)) : [];
    // The error may pass by itself, so the unchanged request goes first, unless it has been retried already.
    if (guesses.length > 0 && !(error.retryable && number > 1)) guesses.unshift(base);
    // A guess can itself cause the next error, so no second guess builds on it.
    yield* send(guesses, false);
  }

  // The API would refuse this history again, and bill for it.
  if (followsRefusal) yield* mend(original, {}, 0, true);
  if (tried.size === 0) yield* mend(original, yield original, 0, true);
}

const wordsOf = (error: ErrorJson | undefined): string => [error?.message, error?.paths].join();
