import { fetchParts } from '../transport/fetch-parts.js';
import { forFetch } from '../transport/fetch.js';
import { apiOver, type Api, type ApiOptions } from './api.js';
import { assumeProgress } from './assume-progress.js';

export type { Api, ApiOptions };
export type { Batch, BatchRequest, BatchResult, FileMetadata, Model, TokenCount } from './objects.js';

/**
 * Token counting, models, files and batches, over `fetch`. Throws a `ClaudeError` of the kind `config` on a bad option,
 * and on a key in a browser without `dangerouslyAllowBrowser`.
 */
export function createApi(options: ApiOptions = {}): Api {
  const send = assumeProgress((url, request) => fetchParts(url, request, options.fetch));
  return apiOver(send, forFetch(options));
}
