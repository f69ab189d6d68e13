// Waits for a batch and reads its results. Both go to our base URL: `results_url` would take the key past a gateway.
import {
  catchError,
  concat,
  defer,
  EMPTY,
  endWith,
  expand,
  filter,
  first,
  map,
  switchMap,
  timer,
  type MonoTypeOperatorFunction,
  type Observable,
} from 'rxjs';
import type { RetryOptions } from '../conversation/retries.js';
import { amend, ClaudeError } from '../protocol/errors.js';
import { fieldsOf, isObject, isString, tryParse } from '../protocol/json.js';
import { lines } from '../sse/lines.js';
import type { Redact } from '../transport/endpoint.js';
import { retryAfterMs, type Head } from '../transport/http-error.js';
import type { ResponseLimits } from '../transport/options.js';
import type { Body } from '../transport/response.js';
import type { Calls } from './calls.js';
import type { Batch, BatchResult } from './objects.js';
import { retrying } from './retrying.js';

type Options = RetryOptions & ResponseLimits;

const FIRST_POLL_MS = 1000;
const RAREST_POLL_MS = 30_000;
/** The bounds on a wait that the server asks for. */
const SHORTEST_WAIT_MS = 100;
const LONGEST_WAIT_MS = 3_600_000;
const LINE_FEED = Uint8Array.of(10);

/** Waits until the batch at `path` has ended, and then emits each of its results once. */
export function resultsOf(calls: Calls, path: string, options: Options): Observable<BatchResult> {
  return ended(calls, path, options).pipe(switchMap((batch) => download(calls, path, batch, options)));
}

function ended(calls: Calls, path: string, options: Options): Observable<Batch> {
  const poll$ = calls.json<Batch>({ method: 'GET', path }, 'processing_status').pipe(retryingOne404(options));
  return poll$.pipe(
    expand(({ headers }, polls) => timer(pollDelayMs(headers, polls)).pipe(switchMap(() => poll$))),
    map(({ body }) => body),
    first(({ processing_status }) => processing_status === 'ended'),
  );
}

function pollDelayMs(headers: Head['headers'], polls: number): number {
  const askedMs = headers['retry-after'] === '0' ? 0 : retryAfterMs(headers);
  if (askedMs === undefined) return Math.min(FIRST_POLL_MS * 2 ** polls, RAREST_POLL_MS);
  return Math.min(Math.max(askedMs, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
}

function download(calls: Calls, path: string, batch: Batch, options: Options): Observable<BatchResult> {
  // Results come in any order, so an attempt that starts over is told from the last by ids, not by position.
  const emitted = new Set<string>();
  const isNew = ({ custom_id }: BatchResult): boolean => {
    if (emitted.has(custom_id)) return false;
    emitted.add(custom_id);
    return true;
  };

  const read = (body$: Body, redact: Redact): Observable<BatchResult> =>
    body$.pipe(
      // The last line needs no line feed. If it was cut short, it is not JSON.
      endWith(LINE_FEED),
      lines(options),
      filter((line) => line.trim() !== ''),
      map((line) => parseResult(line, redact)),
      filter(isNew),
    );

  // A gateway can end a body cleanly between two lines.
  const checkCount$ = defer(() => {
    const size = sizeOf(batch);
    if (emitted.size >= size) return EMPTY;
    throw new ClaudeError('truncated', `The results ended after ${emitted.size} of ${size}`, { retryable: true });
  });

  const attempt$ = concat(calls.stream({ method: 'GET', path: `${path}/results` }, read), checkCount$);
  return attempt$.pipe(retryingOne404(options));
}

function sizeOf({ request_counts }: Batch): number {
  const { succeeded, errored, canceled, expired } = fieldsOf(request_counts);
  return [succeeded, errored, canceled, expired].reduce((sum: number, count) => sum + (Number(count) || 0), 0);
}

function parseResult(line: string, redact: Redact): BatchResult {
  const parsed = tryParse(line);
  if (!isResult(parsed)) throw new ClaudeError('truncated', 'A line of the results is broken', { retryable: true });
  return parsed.result.type === 'errored' ? (JSON.parse(redact(line)) as BatchResult) : parsed;
}

function isResult(value: unknown): value is BatchResult {
  return isObject(value) && isString(value.custom_id) && isObject(value.result);
}

/** `retrying`, which also retries the first 404: one stray answer must not end the wait for a batch that is paid for. */
function retryingOne404<T>(options: RetryOptions): MonoTypeOperatorFunction<T> {
  return (attempt$) =>
    defer(() => {
      let had404 = false;
      const excuseFirst404 = (thrown: unknown): never => {
        if (had404 || !(thrown instanceof ClaudeError) || thrown.status !== 404) throw thrown;
        had404 = true;
        throw amend(thrown, { retryable: true });
      };
      return attempt$.pipe(catchError(excuseFirst404), retrying(options));
    });
}
