import { defer, type Observable } from 'rxjs';
import type { RetryOptions } from '../conversation/retries.js';
import { ClaudeError } from '../protocol/errors.js';
import { fieldsOf, isObject } from '../protocol/json.js';
import { declareTools } from '../tools/declare.js';
import type { ResponseLimits } from '../transport/options.js';
import { resultsOf } from './batch-results.js';
import { pathOf, type Calls } from './calls.js';
import { list } from './list.js';
import type { Batch, BatchRequest, BatchResult } from './objects.js';
import { oneObject } from './one-object.js';

/** Message Batches. */
export interface Batches {
  /**
   * Creates a batch, which is billed: each subscription creates another. Defined tools are declared, and never run.
   * Retried only after a failure that proves no batch was created.
   */
  create(requests: readonly BatchRequest[]): Observable<Batch>;
  /** Each batch, newest first, over all pages. */
  list(): Observable<Batch>;
  /** A batch as it is now. */
  get(id: string): Observable<Batch>;
  /** Asks the API to stop a batch. Requests that are under way may still succeed, and are billed. */
  cancel(id: string): Observable<Batch>;
  /** Waits until a batch has ended, then emits each result once, in any order. Unsubscribing does not cancel the batch. */
  results(id: string): Observable<BatchResult>;
}

const BATCHES = 'messages/batches';

/** The `batches` of an `Api`. */
export function batchesOver(calls: Calls, options: RetryOptions & ResponseLimits): Batches {
  return {
    create: (requests) =>
      oneObject(calls, options, () => ({ method: 'POST', path: BATCHES, json: toBody(requests) }), 'batch'),
    list: () => list(calls, BATCHES, 'batches', options),
    get: (id) => oneObject(calls, options, () => ({ method: 'GET', path: pathOf(BATCHES, id) })),
    cancel: (id) => oneObject(calls, options, () => ({ method: 'POST', path: `${pathOf(BATCHES, id)}/cancel` })),
    results: (id) => defer(() => resultsOf(calls, pathOf(BATCHES, id), options)),
  };
}

function toBody(requests: readonly BatchRequest[]): object {
  const isList = Array.isArray(requests) && requests.every((request) => isObject(fieldsOf(request).params));
  if (!isList) throw new ClaudeError('config', 'batches.create takes an array of { custom_id, params }');
  const toEntry = ({ custom_id, params }: BatchRequest): BatchRequest => {
    // The API would accept the batch, and only later fail each request that asks for a stream.
    const { stream, ...unstreamed } = declareTools(params).request;
    return { custom_id, params: unstreamed };
  };
  return { requests: requests.map(toEntry) };
}
