import { filter, merge, sample, scan, tap, type Observable } from 'rxjs';
import type { Step } from '../../conversation/step.js';
import { toMessages, type State, type Turn } from '../../node.js';
import { textOf } from '../../protocol/events.js';
import { blocksOf, resultFor } from '../../state/history.js';
import { withCalls } from '../../state/run-end.js';
import { openCalls, UNKNOWN_OUTCOME } from '../../state/state.js';
import { exit$ } from '../exit.js';
import { causeOf } from '../failure.js';
import { note } from '../screen.js';

interface Progress {
  readonly step?: Step;
  /** Whether this run has anything to lose. */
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
 * no text, started no tool and mended nothing is not saved. Fails if `save` does. `step$` must be shared.
 */
export function keepHistory(step$: Observable<Step>, save: (messages: Turn[]) => void): Observable<unknown> {
  const worthSaving$ = step$.pipe(
    scan(track, { matters: false, due: false, calls: { total: 0, ended: 0 } }),
    filter(({ matters }) => matters),
  );
  const saveNow = ({ step, calls }: Progress): void =>
    save(toMessages(calls.anyStarted ? withUnknownOutcomes(step!.state) : step!.state));
  const atMilestone$ = worthSaving$.pipe(
    filter(({ due }) => due),
    tap(saveNow),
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

function track(before: Progress, step: Step): Progress {
  const { event, state } = step;
  const answered = event.type === 'done' && event.reason !== 'stopped' && endsInAnswer(state);
  const matters =
    before.matters || answered || event.type === 'tool_start' || event.type === 'mend' || textOf(event) !== '';
  return { step, matters, due: isMilestone(step, before.calls), calls: countCalls(before.calls, step) };
}

function isMilestone({ event }: Step, { total, ended, anyStarted, anyAsked }: Calls): boolean {
  // The first save stands for every call that can start unasked.
  if (event.type === 'tool_start') return anyAsked || !anyStarted;
  if (event.type === 'tool_end') return (total - ended - 1) % Math.ceil(total / MOST_SAVES_FOR_RESULTS) === 0;
  return event.type === 'turn_end' || event.type === 'mend' || event.type === 'done' || event.type === 'error';
}

function countCalls(calls: Calls, { event, state }: Step): Calls {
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

/** A reply can be an answer without text, as a compaction is. Thinking alone is none. */
function endsInAnswer({ messages }: State): boolean {
  const last = messages.at(-1);
  return last?.role === 'assistant' && blocksOf(last).some(({ type }) => !type.endsWith('thinking'));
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
