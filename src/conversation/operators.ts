import {
  catchError,
  distinctUntilChanged,
  filter,
  of,
  scan,
  type MonoTypeOperatorFunction,
  type OperatorFunction,
} from 'rxjs';
import { stage } from '../flow/stage.js';
import { toClaudeError } from '../protocol/errors.js';
import { textOf, type ClaudeEvent, type EventOf } from '../protocol/events.js';
import { wellFormed } from '../protocol/well-formed.js';
import { reduce } from '../state/reduce.js';
import { initialState, type State } from '../state/state.js';

/** Keeps the events of the given types, and narrows to them. */
export function ofType<Type extends ClaudeEvent['type']>(
  ...types: Type[]
): OperatorFunction<ClaudeEvent, EventOf<Type>> {
  return filter((event): event is EventOf<Type> => types.includes(event.type as Type));
}

/** The text of the answer, piece by piece as it arrives. No piece is empty or ends in half a character. */
export function text(): OperatorFunction<ClaudeEvent, string> {
  return stage((output) => {
    // A gateway that cuts text by UTF-16 units can leave the two halves of a character in two deltas.
    let half = '';
    const next = (event: ClaudeEvent): void => {
      if (event.type === 'message_start') half = '';
      const piece = half + textOf(event);
      const whole = endsInHighSurrogate(piece) ? piece.slice(0, -1) : piece;
      half = piece.slice(whole.length);
      if (whole) output.next(whole);
    };
    return { next };
  });
}

const endsInHighSurrogate = (piece: string): boolean => (piece.charCodeAt(piece.length - 1) & 0xfc00) === 0xd800;

/** The state after each event that changes it, starting from `seed`. A malformed event is a `protocol` error. */
export function accumulate(seed: State = initialState): OperatorFunction<ClaudeEvent, State> {
  return (event$) =>
    event$.pipe(
      scan((state: State, event) => reduce(state, wellFormed(event)), seed),
      distinctUntilChanged(),
    );
}

/** Ends with an `error` event in place of failing, so that the failure can reach a reducer or cross a relay. */
export function errorsAsEvents(): MonoTypeOperatorFunction<ClaudeEvent> {
  return catchError((thrown: unknown) => of<ClaudeEvent>({ type: 'error', error: toClaudeError(thrown).toJSON() }));
}
