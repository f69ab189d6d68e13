import { filter, fromEventPattern, map, merge, Observable, sample, scan, tap } from 'rxjs';
import type { Step } from '../../conversation/step.js';
import { toMessages, type State, type Turn } from '../../node.js';
import { textOf } from '../../protocol/events.js';
import { blocksOf, resultFor } from '../../state/history.js';
import { withCalls } from '../../state/run-end.js';
import { openCalls, UNKNOWN_OUTCOME } from '../../state/state.js';
import { causeOf } from '../failure.js';
import { note } from '../screen.js';

interface Progress {
  readonly step?: Step;
  /** Whether this run has anything to lose. */
  readonly matters: boolean;
}

/** After these the file is written at once, so that it holds what `kill -9` must not lose. */
const MILESTONES = new Set(['turn_end', 'tool_start', 'tool_end', 'done', 'error']);

/**
 * Saves the history at each milestone of a run, and when the process ends in the middle of one. A run that has shown
 * no text and started no tool is not saved. Fails if `save` does. `step$` must be shared.
 */
export function keepHistory(step$: Observable<Step>, save: (messages: Turn[]) => void): Observable<unknown> {
  const worthSaving$ = step$.pipe(
    scan(track, { matters: false }),
    filter(({ matters }) => matters),
    map(({ step }) => step!),
  );
  const saveStep = ({ state }: Step): void => save(toMessages(withUnknownOutcomes(state)));
  const isMilestone = ({ event }: Step): boolean => MILESTONES.has(event.type);
  const atMilestone$ = worthSaving$.pipe(filter(isMilestone), tap(saveStep));
  const atExit$ = worthSaving$.pipe(
    sample(exit$),
    filter((step) => !isMilestone(step)),
    tap(saveStep),
    // The process will not live to report it in the usual way.
    tap({ error: (error) => note(`claude-rx: ${causeOf(error)}`) }),
  );
  return merge(atMilestone$, atExit$);
}

function track({ step: before, matters }: Progress, step: Step): Progress {
  const { event, state } = step;
  const sameRun = before?.state.busy === true;
  const answered = event.type === 'done' && event.reason !== 'stopped' && endsInAnswer(state);
  return { step, matters: (sameRun && matters) || answered || event.type === 'tool_start' || textOf(event) !== '' };
}

/** A reply can be an answer without text, as a compaction is. Thinking alone is none. */
function endsInAnswer({ messages }: State): boolean {
  const last = messages.at(-1);
  return last?.role === 'assistant' && blocksOf(last).some(({ type }) => !type.endsWith('thinking'));
}

/** If the process dies now, no one will learn what became of the calls that are running. */
function withUnknownOutcomes(state: State): State {
  const unknown = openCalls(state)
    .filter(({ id }) => state.calls[id]?.status === 'running')
    .map((call) => ({
      ...state.calls[call.id]!,
      result: resultFor(call, { content: UNKNOWN_OUTCOME, is_error: true }),
    }));
  return { ...state, calls: withCalls(state.calls, unknown) };
}

/** The last moment of the process. SIGTERM and SIGHUP, which would skip it, pass through it and then take effect. */
const exit$ = new Observable<unknown>((subscriber) => {
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) {
    const leave = (): void => {
      process.once('exit', () => process.removeAllListeners(signal).kill(process.pid, signal));
      process.exit();
    };
    process.on(signal, leave);
    subscriber.add(() => process.off(signal, leave));
  }
  // Ahead of the listener that gives up the claim on the file.
  return fromEventPattern(
    (handler) => process.prependListener('exit', handler),
    (handler) => process.off('exit', handler),
  ).subscribe(subscriber);
});
