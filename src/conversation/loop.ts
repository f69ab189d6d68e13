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
import type { ClaudeEvent } from '../protocol/events.js';
import type { MessageRequest } from '../protocol/messages.js';
import type { Copy } from '../state/rewrite.js';
import type { Transport } from '../transport/options.js';
import type { Trial } from './ladder.js';
import { onceAccepted, toReport } from './mending.js';
import {
  done,
  fail,
  fold,
  record,
  type Attempt,
  type Position,
  type Sending,
  type Step,
  type StreamOptions,
} from './step.js';
import { untilWhole, type Arrival } from './until-whole.js';

/** What tells one kind of run from another. */
export interface Plan {
  /** The first events. */
  readonly open: (start: Position) => Observable<ClaudeEvent>;
  /** The request for the turn that has started, with `copy` in place of its history. */
  readonly request: (last: Position, copy?: Copy) => Observable<MessageRequest>;
  /** Which mended copy to send, before a turn's first request and after each. Without it, none is. */
  readonly mend?: {
    readonly before: (last: Position) => Trial | undefined;
    readonly after: (end: Step, sentFrom: Position) => Sending | undefined;
  };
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
        switchMap((end) => conclude(last, end)),
      ),
    );

  const conclude = (sentFrom: Position, end: Step): Observable<Step> => {
    const resending = plan.mend?.after(end, sentFrom);
    // A copy starts from where the failed request did, so one that fails too leaves no trace.
    if (end.event.type === 'error') return resending ? takeTurn(sentFrom, resending) : of(toReport(end));
    if (!resending) return runTools(end);
    const again = record(end, { type: 'turn_start', turn: end.turn });
    return takeTurn(again, resending).pipe(startWith(end, again));
  };

  const takeTurn = (last: Position, sending: Sending): Observable<Step> =>
    plan.request(last, sending.trial?.copy).pipe(
      map((request) => send(last, { ...sending, request })),
      // Before `switchAll`, so that it catches only a failure to make the request.
      catchError((thrown: unknown) => [of(fail(last, thrown))]),
      switchAll(),
    );

  const sendAgain = (last: Position, { shown, requestId, ...attempt }: Attempt, delayMs: number): Observable<Step> =>
    timer(delayMs).pipe(switchMap(() => send(last, { ...attempt, number: attempt.number + 1 })));

  const next = (last: Position): Observable<Step> => {
    if (last.event?.type === 'turn_start') return takeTurn(last, { number: 1, trial: plan.mend?.before(last) });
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
