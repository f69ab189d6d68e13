// The calls of Message Batches. All go to our own base URL: `results_url` would take the key past a gateway.
import { expand, first, map, switchMap, timer, type Observable } from 'rxjs';
import type { RetryOptions } from '../../conversation/retries.js';
import { ClaudeError, type Message, type MessageRequest } from '../../node.js';
import { isObject, isString, tryParse } from '../../protocol/json.js';
import { retrying, type Api, type JsonResponse } from '../../rest/api.js';

/** One request of a batch. */
export interface BatchRequest {
  readonly custom_id: string;
  readonly params: MessageRequest;
}

/** One line of a batch's results. */
export interface BatchResult {
  readonly custom_id: string;
  readonly result: { readonly type?: unknown; readonly message?: Message; readonly error?: unknown };
}

interface Batch {
  readonly id?: unknown;
  readonly processing_status?: unknown;
  readonly created_at?: string;
  readonly request_counts?: Readonly<Record<string, number>>;
}

/** The path of all batches, after `/v1/`. */
export const BATCHES = 'messages/batches';

const SHORTEST_POLL_MS = 100;
const LONGEST_POLL_MS = 3_600_000;
/** How far this machine's clock may be ahead of the API's. */
const CLOCK_SKEW_MS = 15 * 60_000;

/** Whether a failed create is sure to have made no batch: it was turned down, or it never left. */
export function madeNoBatch(thrown: unknown): boolean {
  if (!(thrown instanceof ClaudeError)) return false;
  const { kind, status = 0, code = '', retryable } = thrown;
  if (kind === 'connection')
    return !retryable || /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/.test(code);
  return kind === 'config' || status === 529 || (status >= 300 && status < 500 && status !== 408);
}

/** Creates a batch, and emits its id. One attempt. */
export function create(api: Api, requests: readonly BatchRequest[]): Observable<string> {
  return api.json<Batch>({ method: 'POST', path: BATCHES, body: { requests } }).pipe(
    map(({ body }) => {
      if (isString(body.id) && body.id) return body.id;
      throw new ClaudeError('protocol', 'The server gave the batch no id');
    }),
  );
}

/** Emits once, when the batch has ended. Asks as often as `retry-after` says, or else ever more rarely. */
export function ended(api: Api, id: string, options: RetryOptions): Observable<unknown> {
  const poll$ = api.json<Batch>({ method: 'GET', path: pathOf(id) }).pipe(retrying(options));
  const hasEnded = ({ body }: JsonResponse<Batch>): boolean => {
    if (!isString(body.processing_status)) throw new ClaudeError('protocol', 'The server gave the batch no status');
    return body.processing_status === 'ended';
  };
  return poll$.pipe(
    expand(({ headers }, polls) => timer(pollDelayMs(headers['retry-after'], polls)).pipe(switchMap(() => poll$))),
    first(hasEnded),
  );
}

/** The results of a batch that has ended, in any order. One attempt. */
export function resultsOf(api: Api, id: string): Observable<BatchResult> {
  return api.lines({ method: 'GET', path: `${pathOf(id)}/results` }).pipe(
    map((line) => {
      const parsed = tryParse(line);
      if (isObject(parsed) && isString(parsed.custom_id) && isObject(parsed.result)) {
        return { custom_id: parsed.custom_id, result: parsed.result };
      }
      throw new ClaudeError('truncated', 'A line of the results is broken', { retryable: true });
    }),
  );
}

/** Emits the ids of the batches of this size that were made since `sentAt`, newest first. */
export function candidates(api: Api, size: number, sentAt: string, options: RetryOptions): Observable<string[]> {
  const fits = ({ created_at = '', request_counts = {} }: Batch): boolean =>
    Date.parse(created_at) > Date.parse(sentAt) - CLOCK_SKEW_MS &&
    Object.values(request_counts).reduce((sum, count) => sum + count, 0) === size;
  return api.json<{ data?: Batch[] }>({ method: 'GET', path: `${BATCHES}?limit=1000` }).pipe(
    retrying(options),
    map(({ body }) => (body.data ?? []).filter(fits).map(({ id }) => String(id))),
  );
}

/** The path of one batch, after `/v1/`. */
export function pathOf(id: string): string {
  return `${BATCHES}/${encodeURIComponent(id)}`;
}

function pollDelayMs(retryAfter = '', polls: number): number {
  const askedMs = /^\d*\.?\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  if (Number.isNaN(askedMs)) return Math.min(1000 * 2 ** polls, 30_000);
  return Math.min(Math.max(askedMs, SHORTEST_POLL_MS), LONGEST_POLL_MS);
}
