// `--batch`: sends the rows that no batch has yet, and then collects every batch.
import { catchError, concat, concatMap, defer, EMPTY, map, of, switchAll, throwError, type Observable } from 'rxjs';
import type { TransportOptions } from '../../node.js';
import { toClaudeError } from '../../protocol/errors.js';
import { retrying } from '../../rest/api.js';
import { toEndpoint } from '../../transport/endpoint.js';
import { note } from '../screen.js';
import { create, madeNoBatch, pathOf } from './batch-api.js';
import { collect, type BatchContext } from './batch-collect.js';
import { dropRecord, saveRecord, type BatchRecord } from './batch-records.js';
import { rowOf, type Draft } from './batch-split.js';
import { oneByOne } from './one-by-one.js';
import type { RowOutcome } from './outcome.js';
import { figure } from './progress.js';

/** Sends each draft, and emits the outcomes of those batches and of the ones that `records` stand for. For one subscriber. */
export function askInBatches(
  drafts: AsyncIterator<Draft>,
  records: readonly BatchRecord[],
  context: BatchContext,
): Observable<RowOutcome> {
  const open = [...records];

  const collectAll$ = defer(() =>
    // Those with an id come first, so that one in doubt holds up no other.
    open.splice(0).sort((one, other) => Number(!one.id) - Number(!other.id)),
  ).pipe(concatMap((record) => collect(record, context)));

  const send = (draft: Draft): Observable<RowOutcome> =>
    submit(draft, context).pipe(
      map(afterSending),
      catchError((thrown: unknown) => of(afterRefusal(thrown, draft))),
      switchAll(),
    );

  const afterSending = (record: BatchRecord): Observable<RowOutcome> => {
    open.push(record);
    // A create in doubt is settled before another is risked.
    return record.id ? EMPTY : collectAll$;
  };

  /** The API queues only so many requests, and the end of a batch makes room. */
  const afterRefusal = (thrown: unknown, draft: Draft): Observable<RowOutcome> => {
    const { status, retryable, message } = toClaudeError(thrown);
    const oldest = open.find(({ id }) => id);
    if (status !== 429 || !retryable || !oldest) return throwError(() => thrown);
    note(`claude-rx: The next batch waits for ${oldest.id} to end: ${message}`);
    open.splice(open.indexOf(oldest), 1);
    return concat(collect(oldest, context), send(draft));
  };

  for (const { id } of records) if (id) note(`claude-rx: Waiting for the batch ${id}, which an earlier run sent.`);
  return concat(oneByOne(drafts, send), collectAll$);
}

/** How to cancel a batch that goes on without us. */
export function describeCancel({ id, tag }: BatchRecord, where: TransportOptions): string {
  if (!id) return `A batch may have been created (${tag}). The same command looks for it; the Console can cancel it.`;
  const { origin, pathname } = toEndpoint(where).urlOf(`${pathOf(id)}/cancel`);
  const url = `${origin}${pathname}`.replaceAll("'", '%27');
  const headers = '-H "x-api-key: $ANTHROPIC_API_KEY" -H "anthropic-version: 2023-06-01"';
  return `The batch ${id} goes on, and is billed. To cancel it: curl -X POST ${headers} '${url}'`;
}

/** Creates one batch, and emits its record: without an id if the outcome is unknown. Fails if it surely made none. */
function submit({ tag, requests }: Draft, { api, retries, job, found }: BatchContext): Observable<BatchRecord> {
  const rows = requests.map(({ custom_id }) => rowOf(custom_id, tag)!);
  const attempt$ = defer(() => {
    const record: BatchRecord = { tag, sentAt: new Date().toISOString(), prompt: job.prompt, rows };
    // Written first, so that a crash in the middle of the call leaves a trace of it.
    saveRecord(found.file, record);
    return create(api, requests).pipe(
      map((id): BatchRecord => ({ ...record, id })),
      catchError((thrown: unknown) => {
        if (madeNoBatch(thrown)) {
          dropRecord(found.file, record);
          throw thrown;
        }
        note(`claude-rx: The creation of a batch was not confirmed: ${toClaudeError(thrown).message}`);
        return of(record);
      }),
    );
  });
  return attempt$.pipe(
    retrying(retries),
    map((record) => {
      if (!record.id) return record;
      saveRecord(found.file, record);
      note(`claude-rx: Sent ${figure(rows.length)} rows as the batch ${record.id}.`);
      return record;
    }),
  );
}
