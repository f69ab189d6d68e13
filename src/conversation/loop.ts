import {
  catchError,
  defer,
  from,
  identity,
  map,
  NEVER,
  of,
  pipe,
  scan,
  startWith,
  switchAll,
  switchMap,
  takeWhile,
  timer,
  type Observable,
  type ObservableInput,
  type OperatorFunction,
} from 'rxjs';
import { branch } from '../flow/branch.js';
import { inOrder } from '../flow/in-order.js';
import { unfold } from '../flow/unfold.js';
import type { ErrorJson } from '../protocol/errors.js';
import type { ClaudeEvent } from '../protocol/events.js';
import type { MessageRequest } from '../protocol/messages.js';
import type { Copy } from '../state/mends.js';
import type { Transport } from '../transport/options.js';
import type { nextTrial } from './ladder.js';
import { onceAccepted } from './once-accepted.js';
import { done, fail, fold, record, type Attempt, type Position, type Step, type StreamOptions } from './step.js';
import { untilWhole, type Arrival } from './until-whole.js';

/** What tells one kind of run from another. */
export interface Plan {
  /** The first events. */
  readonly open: (start: Position) => Observable<ClaudeEvent>;
  /** The request for the turn that has started, with `copy` in place of its history. */
  readonly request: (last: Position, copy?: Copy) => Observable<MessageRequest>;
  /** The mended copy to try after a refusal. Without it, a refusal ends the run. */
  readonly mend?: typeof nextTrial;
  /** The answer to a whole reply: the events of its tools. */
  readonly answer: (last: Position) => Observable<ClaudeEvent>;
  /** What follows that answer: the next `turn_start`, or `done`. */
  readonly follow: (last: Position) => ClaudeEvent;
}

/** One run from `start`, step by step. Its last step is a `done` or an `error`. */
export function loop(
  transport: Transport,
  start: Position,
  plan: Plan,
  options: StreamOptions & { readonly stop?: ObservableInput<unknown> },
): Observable<Step> {
  const foldFrom = (seed: Position): OperatorFunction<Arrival | ClaudeEvent, Step> =>
    scan<Arrival | ClaudeEvent, Step, Position>((last, arrival) => fold(last, arrival, options), seed);

  const runTools = (turnEnd: Step): Observable<Step> =>
    defer(() => plan.answer(turnEnd)).pipe(foldFrom(turnEnd), startWith(turnEnd));

  const send = (last: Position, attempt: Attempt): Observable<Step> =>
    defer(() => transport(attempt.request)).pipe(
      untilWhole(),
      attempt.trial && !attempt.mended ? onceAccepted(attempt.trial.copy) : identity,
      foldFrom({ ...last, attempt }),
      takeWhile(({ event }) => event.type !== 'retry' && event.type !== 'error', true),
      branch(
        ({ event }) => event.type === 'turn_end' || event.type === 'error',
        switchMap((end) => (end.event.type === 'error' ? afterFailure(last, end, end.event.error) : afterReply(end))),
      ),
    );

  /** A copy starts from where the refused request did, so one that is refused too leaves no trace. */
  const afterFailure = (last: Position, failure: Step, error: ErrorJson): Observable<Step> => {
    const { request, number, shown, mended, trial: refused, firstFailure = failure } = failure.attempt!;
    if (shown || mended) return of(failure);
    const trial = plan.mend?.(last.state.messages, { error, request }, refused);
    if (trial) return takeTurn(last, { number, trial, firstFailure });
    // The first refusal is the one that speaks of the history as it stays.
    return of(firstFailure.state.error!.status === error.status ? firstFailure : failure);
  };

  const afterReply = (turnEnd: Step): Observable<Step> => {
    const { state, turn, attempt } = turnEnd;
    const isRefused = state.unfinished?.stopReason === 'refusal' && !attempt!.mended;
    const trial = isRefused && plan.mend?.(state.messages, 'refusal', attempt!.trial);
    if (!trial) return runTools(turnEnd);
    const again = record(turnEnd, { type: 'turn_start', turn });
    return takeTurn(again, { number: 1, trial }).pipe(startWith(turnEnd, again));
  };

  const takeTurn = (last: Position, attempt: Omit<Attempt, 'request'>): Observable<Step> =>
    plan.request(last, attempt.trial?.copy).pipe(
      map((request) => send(last, { ...attempt, request })),
      catchError((thrown: unknown) => [of(fail(last, thrown))]),
      switchAll(),
    );

  const beginTurn = (last: Position): Observable<Step> => {
    // The API goes on refusing while what it refused is in the history.
    const followsRefusal = last.turn === 1 && start.state.reason === 'refusal';
    return takeTurn(last, {
      number: 1,
      trial: followsRefusal ? plan.mend?.(last.state.messages, 'refusal') : undefined,
    });
  };

  const sendAgain = (last: Position, { shown, requestId, ...attempt }: Attempt, delayMs: number): Observable<Step> =>
    timer(delayMs).pipe(switchMap(() => send(last, { ...attempt, number: attempt.number + 1 })));

  const next = (last: Position): Observable<Step> => {
    if (last.event?.type === 'turn_start') return beginTurn(last);
    if (last.event?.type === 'retry') return sendAgain(last, last.attempt!, last.event.delayMs);
    return of(record(last, plan.follow(last)));
  };

  const halt = (last: Position): Observable<Step> => of(record(last, done(last, 'stopped')));

  return unfold<Position, Step>(start, {
    first: (seed) => plan.open(seed).pipe(foldFrom(seed)),
    next,
    interruption$: from(options.stop ?? NEVER).pipe(map(() => halt)),
    isLast: ({ event }) => event?.type === 'done' || event?.type === 'error',
  });
}

/** The events of a run, whose `error` step is thrown. */
export function toEvents(): OperatorFunction<Step, ClaudeEvent> {
  return pipe(
    inOrder(),
    map(({ event, thrown }) => {
      if (event.type === 'error') throw thrown;
      return event;
    }),
  );
}
