import { lastValueFrom, tap } from 'rxjs';
import { createTransport, type ConverseOptions } from '../../node.js';
import { createApi } from '../../rest/api.js';
import { toEndpoint } from '../../transport/endpoint.js';
import { EXIT, wrongUse } from '../failure.js';
import { count, type Flags } from '../flags.js';
import { toOptions, toTransportOptions } from '../request.js';
import { isTerminal, note } from '../screen.js';
import { chooseApprover, chooseTools } from '../tools.js';
import { askInBatches, describeCancel } from './batch.js';
import { readRecords, recordPath, type BatchRecord } from './batch-records.js';
import { split } from './batch-split.js';
import { askDirectly } from './direct.js';
import { readJob } from './job.js';
import { preview } from './preview.js';
import { describeTally, describeUsage, isComplete, startTally } from './progress.js';
import { report, untilHalted } from './report.js';
import { findResults, openResults, type Found } from './results-file.js';

const JOBS = 16;
/** A batch takes hours, and a short outage should not end the wait. */
const BATCH_RETRIES = 6;
const NOT_WITH_EACH = ['history', 'continue', 'count', 'models', 'extract', 'json', 'completion'] as const;
const NOT_WITH_BATCH = ['tools', 'mcp', 'approve', 'jobs'] as const;

/** Asks the prompt about each row of `--each` that has no answer in `--out`, and resolves to the exit code. */
export async function runEach(flags: Flags): Promise<number> {
  const { each, out } = checkFlags(flags);
  const jobs = count(flags, 'jobs', 1) ?? JOBS;
  const limits = toOptions(flags);
  const where = toTransportOptions(flags);
  const transport = createTransport(where);
  const job = await readJob(flags, each);
  const found = await findResults(out, job, flags['dry-run']);
  const records = readRecords(found.file, job);
  if (records[0] && !flags.batch) {
    throw wrongUse(`${out} waits for a batch (${recordPath(found.file, records[0])}). Add --batch to collect it.`);
  }
  const toolset = flags.batch ? { tools: [] } : await chooseTools(flags);
  const options: ConverseOptions = { ...limits, ...toolset, approve: await chooseApprover(flags, toolset.tools) };
  const rows = job.read(isDue(found, records));

  if (flags['dry-run']) {
    await preview(rows, job, where, flags.batch ? 'batch' : options);
    return EXIT.complete;
  }

  const results = await openResults(found, job);
  const retries = { maxRetries: limits.maxRetries ?? BATCH_RETRIES };
  const { redact } = toEndpoint(where);
  const result$ = flags.batch
    ? askInBatches(split(rows, job), records, { api: createApi(where), redact, retries, job, found, results })
    : askDirectly(transport, job, rows, { ...options, jobs: Math.min(jobs, job.rows.size) });
  const start = startTally(job.rows.size, found.answered.size);
  const ending$ = result$.pipe(
    tap(({ row, outcome }) => results.add(row, outcome)),
    report(start, job.rows, isTerminal('stderr') && !flags.approve),
    untilHalted(start),
  );
  const { tally, code, line } = await lastValueFrom(ending$);
  results.flush();

  if (line) note(`claude-rx: ${line}`);
  if (code === EXIT.interrupted) {
    for (const record of readRecords(found.file, job)) note(`claude-rx: ${describeCancel(record, where)}`);
  }
  if (flags.usage) note(describeUsage(tally));
  note(`claude-rx: ${describeTally(tally)}.${isComplete(tally) ? '' : ' The same command does the rest.'}`);
  return isComplete(tally) ? EXIT.complete : code;
}

function checkFlags(flags: Flags): { each: string; out: string } {
  const { each, out } = flags;
  const given = (name: keyof Flags): boolean => Boolean(flags[name]);
  if (!each || !out) throw wrongUse('Many prompts need both files: --each ROWS --out RESULTS');
  const useless = NOT_WITH_EACH.find(given);
  if (useless) throw wrongUse(`--${useless} does not go with --each.`);
  const local = flags.batch && NOT_WITH_BATCH.find(given);
  if (local) throw wrongUse(`--${local} does not go with --batch: a batch runs at Anthropic, without our tools.`);
  return { each, out };
}

/** Whether a row must be asked: it has no answer, and no batch is working on one. */
function isDue({ answered }: Found, records: readonly BatchRecord[]): (digest: string) => boolean {
  const underWay = new Set(records.flatMap(({ rows }) => rows));
  return (digest) => !answered.has(digest) && !underWay.has(digest);
}
