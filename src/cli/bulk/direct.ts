// `--each` without `--batch`: each row is one run of the tool loop, on one paced transport.
import { last, map, mergeMap, of, range, switchMap, type MonoTypeOperatorFunction, type Observable } from 'rxjs';
import { paced } from '../../bulk/paced.js';
import { stage } from '../../flow/stage.js';
import {
  accumulate,
  ClaudeError,
  converse,
  errorsAsEvents,
  type ConverseOptions,
  type ErrorJson,
  type Message,
  type MessageRequest,
  type State,
  type Transport,
} from '../../node.js';
import { blameOf } from '../../protocol/blame.js';
import type { Job } from './job.js';
import { oneByOne } from './one-by-one.js';
import { failure, judge, type RowOutcome } from './outcome.js';
import type { Outcome } from './results-format.js';
import type { Row } from './rows.js';

/** How the rows are asked. */
export interface DirectOptions extends ConverseOptions {
  /** How many rows are under way at once. */
  readonly jobs: number;
}

/** After so many rows in succession that could not get through, the rest would fare no better. */
const MOST_UNREACHED = 10;
const MOST_REJECTED_ALIKE = 5;

/** Asks about each row, and emits its outcome before the next one starts. Fails on what would fail every row. */
export function askDirectly(
  transport: Transport,
  job: Job,
  rows: AsyncIterator<Row>,
  { jobs, ...options }: DirectOptions,
): Observable<RowOutcome> {
  const shared = paced(transport);
  const ask = (row: Row): Observable<RowOutcome> =>
    // Nothing is shown, so a reply may start over. A mended row would be the answer to another question.
    converse(shared, job.requestFor(row), { ...options, restart: true, mend: false }).pipe(
      errorsAsEvents(),
      accumulate(),
      last(),
      switchMap((state) => conclude(state, job, row)),
      map((outcome) => ({ row: row.digest, outcome })),
    );
  return range(0, jobs).pipe(
    mergeMap(() => oneByOne(rows, ask)),
    stopWhenUnreachable(),
    stopWhenFirstRowsFailAlike(),
  );
}

function conclude({ error, messages, reason = null, usage }: State, job: Job, row: Row): Observable<Outcome> {
  if (!error) return judge(lastReply(messages), reason, usage, job);
  const thrown = new ClaudeError(error.kind, error.message, error);
  if (failsEveryRow(error, job.requestFor(row))) throw thrown;
  return of(failure(thrown, usage));
}

/** The assistant's turns at the end of a history. There are several when a reply was paused and went on. */
function lastReply(messages: State['messages']): Message {
  const turns = messages.slice(messages.findLastIndex(({ role }) => role !== 'assistant') + 1);
  return { role: 'assistant', content: turns.flatMap(({ content }) => content as Message['content']) };
}

/** A bad key, no credit, a wrong model, option or address, or a wait of more than a minute. */
function failsEveryRow(error: ErrorJson, request: MessageRequest): boolean {
  const { kind, status = 0, retryable, retryAfterMs = 0 } = error;
  const blame = blameOf(error, request);
  if (blame) return blame !== 'history';
  if (kind === 'connection') return !retryable;
  if (status === 429) return !retryable || retryAfterMs > 60_000;
  return kind === 'config' || (status >= 300 && status < 400);
}

/** No list of errors is complete, so the run also stops if its first rows are all rejected in the same words. */
function stopWhenFirstRowsFailAlike(): MonoTypeOperatorFunction<RowOutcome> {
  return stage((output) => {
    const firstWordings: (string | undefined)[] = [];
    const next = (result: RowOutcome): void => {
      output.next(result);
      if (firstWordings.length === MOST_REJECTED_ALIKE) return;
      const error = errorOf(result);
      // Counts and request ids differ from row to row.
      const wording = error && blameOf(error) ? error.message.replace(/\w*\d\w*/g, '') : undefined;
      firstWordings.push(wording);
      const alike = firstWordings.filter((earlier) => earlier !== undefined && earlier === wording);
      if (!error || alike.length < MOST_REJECTED_ALIKE) return;
      throw new ClaudeError(error.kind, `The first ${alike.length} rows all got this error: ${error.message}`, error);
    };
    return { next };
  });
}

const errorOf = ({ outcome }: RowOutcome): ErrorJson | undefined => ('error' in outcome ? outcome.error : undefined);

function stopWhenUnreachable(): MonoTypeOperatorFunction<RowOutcome> {
  return stage((output) => {
    let unreached = 0;
    const next = (result: RowOutcome): void => {
      output.next(result);
      const error = errorOf(result);
      unreached = error?.kind === 'connection' || error?.status === 429 ? unreached + 1 : 0;
      if (error && unreached === MOST_UNREACHED) throw new ClaudeError(error.kind, error.message, error);
    };
    return { next };
  });
}
