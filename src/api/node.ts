// Under Node the public names are the same, and the calls run on undici.
import { sendFromNode } from '../transport/undici.js';
import { usesFetch } from '../transport/uses-fetch.js';
import { apiOver, type Api, type ApiOptions } from './api.js';
import { assumeProgress } from './assume-progress.js';

export type { Api, ApiOptions };
export type { Batch, BatchRequest, BatchResult, FileMetadata, Model, TokenCount } from './objects.js';

/**
 * Token counting, models, files and batches. It keeps its connections for reuse, so make one and share it. Throws a
 * `ClaudeError` of the kind `config` on a bad option.
 */
export function createApi(options: ApiOptions = {}): Api {
  const send = sendFromNode(options);
  return apiOver(usesFetch(options) ? assumeProgress(send) : send, options);
}
