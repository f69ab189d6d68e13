import {
  catchError,
  connect,
  fromEvent,
  of,
  endWith,
  mergeWith,
  pipe,
  reduce,
  takeWhile,
  filter,
  ignoreElements,
  last,
  map,
  merge,
  scan,
  startWith,
  take,
  takeUntil,
  tap,
  timer,
  withLatestFrom,
  type Observable,
  type OperatorFunction,
} from 'rxjs';
import { toClaudeError } from '../../protocol/errors.js';
import { EXIT, outcomeOf } from '../failure.js';
import { note, status } from '../screen.js';
import type { RowOutcome } from './outcome.js';
import { count, describeFailure, describeProgress, type Tally } from './progress.js';
import type { RowIndex } from './rows.js';

/** How a run ended. */
export interface Ending {
  readonly tally: Tally;
  /** The exit code, unless every row has an answer. */
  readonly code: number;
  /** Why it was halted. */
  readonly line?: string;
}

const REDRAW_MS = 250;
/** Enough to show that something is wrong. RESULTS has them all. */
const FAILURES_SHOWN = 5;

/** Shows the first failures, and the progress if `live`. Emits the tally after each outcome. */
export function report(start: Tally, rows: RowIndex, live: boolean): OperatorFunction<RowOutcome, Tally> {
  return connect((result$) => {
    const failure$ = result$.pipe(
      map(({ row, outcome }) => describeFailure(rows.get(row)!, outcome)),
      filter(Boolean),
      take(FAILURES_SHOWN),
      tap((line) => note(`claude-rx: ${line}`)),
      ignoreElements(),
    );
    const tally$ = result$.pipe(
      scan((tally, { outcome }) => count(tally, outcome), start),
      connect((shared$) => merge(shared$, live ? showProgress(shared$.pipe(startWith(start))) : [])),
    );
    return merge(tally$, failure$);
  });
}

/** Emits once: when the tallies end or fail, or at Ctrl-C. */
export function untilHalted(start: Tally): OperatorFunction<Tally, Ending> {
  const interruption$ = fromEvent(process, 'SIGINT', () => ({ code: EXIT.interrupted }));
  return pipe(
    map((tally) => ({ tally })),
    endWith({ code: EXIT.failed }),
    catchError((thrown: unknown) => of(outcomeOf({ type: 'error', error: toClaudeError(thrown).toJSON() }))),
    mergeWith(interruption$),
    takeWhile((change) => !('code' in change), true),
    reduce<Partial<Ending>, Ending>((ending, change) => ({ ...ending, ...change }), {
      tally: start,
      code: EXIT.failed,
    }),
  );
}

function showProgress(tally$: Observable<Tally>): Observable<never> {
  const startedAt = performance.now();
  return timer(0, REDRAW_MS).pipe(
    withLatestFrom(tally$, (_, tally) => describeProgress(tally, performance.now() - startedAt)),
    tap((line) => status(line)),
    takeUntil(tally$.pipe(last())),
    ignoreElements(),
  );
}
