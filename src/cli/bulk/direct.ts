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
  type State,
  type Transport,
} from '../../node.js';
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
      switchMap((state) => conclude(state, job)),
      map((outcome) => ({ row: row.digest, outcome })),
    );
  return range(0, jobs).pipe(
    mergeMap(() => oneByOne(rows, ask)),
    stopWhenUnreachable(),
  );
}

function conclude({ error, messages, reason = null, usage }: State, job: Job): Observable<Outcome> {
  if (!error) return judge(lastReply(messages), reason, usage, job);
  const thrown = new ClaudeError(error.kind, error.message, error);
  if (failsEveryRow(error)) throw thrown;
  return of(failure(thrown, usage));
}

/** The assistant's turns at the end of a history. There are several when a reply was paused and went on. */
function lastReply(messages: State['messages']): Message {
  const turns = messages.slice(messages.findLastIndex(({ role }) => role !== 'assistant') + 1);
  return { role: 'assistant', content: turns.flatMap(({ content }) => content as Message['content']) };
}

/** A bad key, no credit, a wrong model or address, or a wait of more than a minute. */
function failsEveryRow({ kind, status = 0, type = '', message, retryable, retryAfterMs = 0 }: ErrorJson): boolean {
  if (kind === 'config' || /^(authentication|billing|permission)_error$/.test(type)) return true;
  if (kind === 'connection') return !retryable;
  if (status === 429) return !retryable || retryAfterMs > 60_000;
  // The API reports an empty account, and a spend limit of one's own, as an invalid request.
  if (status === 400) return /credit balance|usage limit|spend(ing)? limit/i.test(message);
  return [401, 402, 404, 407].includes(status) || (status >= 300 && status < 400);
}

function stopWhenUnreachable(): MonoTypeOperatorFunction<RowOutcome> {
  return stage((output) => {
    let unreached = 0;
    const next = (result: RowOutcome): void => {
      output.next(result);
      const error = 'error' in result.outcome ? result.outcome.error : undefined;
      unreached = error?.kind === 'connection' || error?.status === 429 ? unreached + 1 : 0;
      if (error && unreached === MOST_UNREACHED) throw new ClaudeError(error.kind, error.message, error);
    };
    return { next };
  });
}
