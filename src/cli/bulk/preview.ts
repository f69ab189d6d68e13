import type { ConverseOptions, TransportOptions } from '../../node.js';
import { toEndpoint } from '../../transport/endpoint.js';
import { dryRun } from '../queries/dry-run.js';
import { note, print } from '../screen.js';
import { BATCHES } from './batch-api.js';
import { split } from './batch-split.js';
import type { Job } from './job.js';
import { figure } from './progress.js';
import type { Row } from './rows.js';

/** `--dry-run`: shows the request for the first of `rows`, and says how many there are. */
export async function preview(
  rows: AsyncIterable<Row>,
  job: Job,
  where: TransportOptions,
  how: ConverseOptions | 'batch',
): Promise<void> {
  const due = how === 'batch' ? await previewBatches(rows, job, where) : await previewDirect(rows, job, where, how);
  note(`claude-rx: ${figure(due)} of ${figure(job.rows.size)} rows would be sent.`);
}

async function previewDirect(
  rows: AsyncIterable<Row>,
  job: Job,
  where: TransportOptions,
  options: ConverseOptions,
): Promise<number> {
  let due = 0;
  for await (const row of rows) {
    if (due++ > 0) continue;
    const { messages, ...request } = job.requestFor(row);
    await dryRun(where, request, options, messages[0]!.content);
  }
  return due;
}

async function previewBatches(rows: AsyncIterable<Row>, job: Job, where: TransportOptions): Promise<number> {
  const { origin, pathname } = toEndpoint(where).urlOf(BATCHES);
  let due = 0;
  for await (const { requests } of split(rows, job)) {
    note(`POST ${origin}${pathname} with ${figure(requests.length)} requests`);
    if (due === 0) print(`${JSON.stringify({ requests: requests.slice(0, 1) }, null, 2)}\n`);
    due += requests.length;
  }
  return due;
}
