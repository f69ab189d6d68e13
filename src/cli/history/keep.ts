import {
  catchError,
  concatWith,
  defer,
  exhaustMap,
  filter,
  merge,
  of,
  sample,
  scan,
  takeWhile,
  tap,
  throwError,
  type Observable,
} from 'rxjs';
import type { State, Turn } from '../../node.js';
import { textOf } from '../../protocol/events.js';
import { resultFor } from '../../state/history.js';
import { toMessages, withCalls } from '../../state/run-end.js';
import { openCalls, UNKNOWN_OUTCOME } from '../../state/state.js';
import { exit$ } from '../exit.js';
import { causeOf } from '../failure.js';
import { note } from '../screen.js';
import { isAnswer, type SafeStep } from './unanswered-mends.js';

interface SavePoint {
  readonly step?: SafeStep;
  /** Whether this run has produced anything that is worth saving. */
  readonly matters: boolean;
  /** Whether the file must be written now, so that it holds what `kill -9` must not lose. */
  readonly due: boolean;
  readonly calls: Calls;
}

/** How far the calls of the last reply have come. */
interface Calls {
  readonly total: number;
  readonly ended: number;
  readonly anyStarted?: boolean;
  readonly anyAsked?: boolean;
}

/** Each save writes the whole history, so one for each of many results would take quadratic time. */
const MOST_SAVES_FOR_RESULTS = 16;

/**
 * Saves the history at each milestone of one run, and when the process ends in the middle of it. A run that has shown
 * no text and started no tool is not saved, and the reply to a mend counts only once it is complete.
 * Fails if `save` does. `step$` must be shared.
 */
export function keepHistory(step$: Observable<SafeStep>, save: (messages: Turn[]) => void): Observable<unknown> {
  const worthSaving$ = step$.pipe(
    scan(track, { matters: false, due: false, calls: { total: 0, ended: 0 } }),
    filter(({ matters }) => matters),
  );
  const saveNow = ({ step, calls }: SavePoint): void =>
    save(toMessages(calls.anyStarted ? withUnknownOutcomes(step!.state) : step!.state));
  const atMilestone$ = worthSaving$.pipe(
    filter(({ due }) => due),
    exhaustMap((point) =>
      defer(() => of(saveNow(point))).pipe(catchError((error: unknown) => failAfterAnswer(error, point, step$))),
    ),
  );
  const atExit$ = worthSaving$.pipe(
    sample(exit$),
    filter(({ due }) => !due),
    tap(saveNow),
    // The process will not live to report it in the usual way.
    tap({ error: (error) => note(`claude-rx: ${causeOf(error)}`) }),
  );
  return merge(atMilestone$, atExit$);
}

/** With `--extract` or `--schema`, the answer is printed when the run ends. So a run with nothing left to do may end. */
function failAfterAnswer(error: unknown, { step }: SavePoint, step$: Observable<SafeStep>): Observable<unknown> {
  const failure$ = throwError(() => error);
  if (openCalls(step!.state).length > 0) return failure$;
  return step$.pipe(
    takeWhile(({ event }) => event.type === 'done'),
    concatWith(failure$),
  );
}

function track(before: SavePoint, step: SafeStep): SavePoint {
  const { event, state, withholdsMend, beforeMend } = step;
  const answered = event.type === 'done' && event.reason !== 'stopped' && isAnswer(state.messages.at(-1));
  const addsSomething = answered || beforeMend !== undefined || event.type === 'tool_start' || textOf(event) !== '';
  const matters = before.matters || (addsSomething && !withholdsMend);
  return { step, matters, due: isMilestone(step, before.calls), calls: countCalls(before.calls, step) };
}

function isMilestone({ event }: SafeStep, { total, ended, anyStarted, anyAsked }: Calls): boolean {
  // The first save marks all calls as possibly run, except those that wait for approval.
  if (event.type === 'tool_start') return anyAsked || !anyStarted;
  if (event.type === 'tool_end') return (total - ended - 1) % Math.ceil(total / MOST_SAVES_FOR_RESULTS) === 0;
  return event.type === 'turn_end' || event.type === 'done' || event.type === 'error';
}

function countCalls(calls: Calls, { event, state }: SafeStep): Calls {
  switch (event.type) {
    case 'turn_end':
      return { total: openCalls(state).length, ended: 0 };
    case 'tool_approval':
      return { ...calls, anyAsked: true };
    case 'tool_start':
      return { ...calls, anyStarted: true };
    case 'tool_end':
      return { ...calls, ended: calls.ended + 1 };
    default:
      return calls;
  }
}

/** If the process dies now, no one will learn what became of the calls that run, or start before the next save. */
function withUnknownOutcomes(state: State): State {
  const unknown = openCalls(state)
    .filter(({ id }) => ['running', 'pending'].includes(state.calls[id]!.status))
    .map((call) => ({
      ...state.calls[call.id]!,
      result: resultFor(call, { content: UNKNOWN_OUTCOME, is_error: true }),
    }));
  return { ...state, calls: withCalls(state.calls, unknown) };
}
