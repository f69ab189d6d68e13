// From the record of a batch to the outcomes of its rows.
import {
  catchError,
  concat,
  concatAll,
  concatMap,
  defer,
  EMPTY,
  filter,
  map,
  mergeMap,
  of,
  switchMap,
  take,
  tap,
  throwIfEmpty,
  type Observable,
} from 'rxjs';
import type { RetryOptions } from '../../conversation/retries.js';
import { ClaudeError } from '../../node.js';
import { apiFacts } from '../../protocol/api-facts.js';
import { mayPassByItself } from '../../protocol/blame.js';
import { amend, toClaudeError } from '../../protocol/errors.js';
import { isBlock } from '../../protocol/well-formed.js';
import { retrying, type Api } from '../../rest/api.js';
import type { Redact } from '../../transport/endpoint.js';
import { note } from '../screen.js';
import { candidates, ended, resultsOf, type BatchResult } from './batch-api.js';
import { dropRecord, recordPath, saveRecord, type BatchRecord } from './batch-records.js';
import { rowOf } from './batch-split.js';
import type { Job } from './job.js';
import { failure, judge, type RowOutcome } from './outcome.js';
import type { Found, Results } from './results-file.js';
import type { Outcome } from './results-format.js';

/** What the work on batches needs. */
export interface BatchContext {
  readonly api: Api;
  readonly redact: Redact;
  readonly retries: RetryOptions;
  readonly job: Job;
  readonly found: Found;
  readonly results: Results;
}

/**
 * Waits for a batch, and emits an outcome for each of its rows that had no answer. The subscriber must have written
 * each one before it returns, because the record is dropped after the last.
 */
export function collect(record: BatchRecord, context: BatchContext): Observable<RowOutcome> {
  const { api, retries, found, results } = context;
  const forget$ = defer(() => {
    results.flush();
    dropRecord(found.file, record);
    return EMPTY;
  });
  const outcomesOf = (id: string): Observable<RowOutcome> =>
    ended(api, id, retries).pipe(
      switchMap(() => download(id, record, context)),
      catchError((thrown: unknown) => {
        const error = toClaudeError(thrown);
        const advice = `to give it up and pay for its rows again, delete ${recordPath(found.file, record)}`;
        throw amend(error, { message: `Cannot collect the batch ${id} (${advice}): ${error.message}` });
      }),
    );
  return concat((record.id ? of(record.id) : identify(record, context)).pipe(switchMap(outcomesOf)), forget$);
}

function download(id: string, { tag, rows }: BatchRecord, context: BatchContext): Observable<RowOutcome> {
  // Outside the retry, so that a download that starts over repeats no row.
  const missing = new Set(rows.filter((row) => !context.found.answered.has(row)));
  const outcome$ = resultsOf(context.api, id).pipe(
    mergeMap(({ custom_id, result }) => {
      const row = rowOf(custom_id, tag) ?? '';
      return missing.delete(row) ? toOutcome(result, context).pipe(map((outcome) => ({ row, outcome }))) : EMPTY;
    }),
  );
  const checkWhole$ = defer(() => {
    if (missing.size === 0) return EMPTY;
    throw new ClaudeError('truncated', `Its results lack ${missing.size} of its rows`, { retryable: true });
  });
  return concat(outcome$, checkWhole$).pipe(retrying(context.retries));
}

function toOutcome(
  { type, message, error }: BatchResult['result'],
  { job, redact }: BatchContext,
): Observable<Outcome> {
  if (type === 'succeeded' && Array.isArray(message?.content) && message.content.every(isBlock)) {
    return judge(message, message.stop_reason ?? null, message.usage ?? {}, job);
  }
  const { message: words, ...facts } = apiFacts(error);
  const retryable = mayPassByItself(facts);
  if (words) return of(failure(new ClaudeError('api', redact(words), { ...facts, retryable })));
  const code = String(type);
  return of(failure(new ClaudeError('api', `The batch gave no answer: ${code}`, { code, retryable })));
}

/** Looks for the batch of a create whose outcome is unknown. Only its results can prove that a batch is that one. */
function identify(record: BatchRecord, { api, retries, found }: BatchContext): Observable<string> {
  const ifOurs = (id: string): Observable<string> => {
    note(`claude-rx: ${id} may be the batch whose creation was not confirmed. Its results will tell.`);
    return ended(api, id, retries).pipe(
      switchMap(() => resultsOf(api, id).pipe(take(1), retrying(retries))),
      filter(({ custom_id }) => rowOf(custom_id, record.tag) !== undefined),
      map(() => id),
    );
  };
  const unknown = (why: string): ClaudeError => {
    const sent = `A batch of ${record.rows.length} rows was sent at ${record.sentAt}, and its outcome is unknown: ${why}.`;
    const advice = `If the Console does not show it, delete ${recordPath(found.file, record)} and run again.`;
    return new ClaudeError('unknown', `${sent} It is not sent again by itself. ${advice}`);
  };
  return candidates(api, record.rows.length, record.sentAt, retries).pipe(
    concatAll(),
    concatMap(ifOurs),
    take(1),
    catchError((thrown: unknown) => {
      throw unknown(`the search for it failed (${toClaudeError(thrown).message})`);
    }),
    throwIfEmpty(() => unknown('the API lists none like it')),
    tap((id) => saveRecord(found.file, { ...record, id })),
  );
}
