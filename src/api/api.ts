import { defer, map, type Observable } from 'rxjs';
import type { RetryOptions } from '../conversation/retries.js';
import { ClaudeError } from '../protocol/errors.js';
import { pick } from '../protocol/json.js';
import { declareTools } from '../tools/declare.js';
import type { Send } from '../transport/exchange.js';
import type { TransportOptions } from '../transport/options.js';
import { batchesOver, type Batches } from './batches.js';
import { callsOver } from './calls.js';
import { filesOver, type Files } from './files.js';
import { list } from './list.js';
import type { CountRequest, Model, TokenCount } from './objects.js';
import { retrying } from './retrying.js';

/** The options of a transport, and those of a run's retries. */
export interface ApiOptions extends TransportOptions, Omit<RetryOptions, 'restart'> {}

/**
 * The API's endpoints other than Messages. Each method gives a cold Observable: subscribing makes the call, and
 * unsubscribing cancels it. A failure is a `ClaudeError`.
 */
export interface Api {
  /** Estimates the input tokens of a request as `converse` takes it, defined tools included. */
  countTokens(request: CountRequest): Observable<TokenCount>;
  /** Each model that the account can use, newest first, over all pages. */
  models(): Observable<Model>;
  readonly files: Files;
  readonly batches: Batches;
}

/** The fields that `count_tokens` accepts. It rejects the others, such as `max_tokens`, which add no token. */
const COUNTED = [
  ...['model', 'messages', 'system', 'tools', 'tool_choice', 'thinking', 'output_config', 'cache_control', 'speed'],
  // These need a beta.
  ...['billing_policy', 'compaction', 'context_management', 'mcp_servers', 'output_format', 'resumption'],
];

/** Everything in `createApi` that does not depend on the HTTP library. */
export function apiOver(send: Send, options: ApiOptions): Api {
  const calls = callsOver(send, options);

  const countTokens = (request: CountRequest): Observable<TokenCount> =>
    defer(() => {
      const json = pick(declareTools(request).request, (_, name) => COUNTED.includes(name));
      return calls.json<TokenCount>({ method: 'POST', path: 'messages/count_tokens', json });
    }).pipe(
      retrying(options),
      map(({ body }) => {
        if (typeof body.input_tokens === 'number') return body;
        throw new ClaudeError('protocol', 'The response holds no count of tokens.');
      }),
    );

  return {
    countTokens,
    models: () => list(calls, 'models', 'models', options),
    files: filesOver(calls, options),
    batches: batchesOver(calls, options),
  };
}
