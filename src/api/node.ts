// Under Node the public names are the same, and the calls run on undici.
import { sendOverFetch, sendOverUndici, usesFetch } from '../transport/undici.js';
import { apiOver, type Api, type ApiOptions } from './api.js';
import type { Sender } from './calls.js';
import { fetchSender } from './fetch-sender.js';
import { multipart } from './multipart.js';

export type { Api, ApiOptions };
export type { Batch, BatchRequest, BatchResult, FileMetadata, Model, TokenCount } from './objects.js';

/**
 * Token counting, models, files and batches. It keeps its connections for reuse, so make one and share it. Throws a
 * `ClaudeError` of the kind `config` on a bad option.
 */
export function createApi(options: ApiOptions = {}): Api {
  return apiOver(usesFetch(options) ? fetchSender(sendOverFetch(options)) : undiciSender(options), options);
}

function undiciSender(options: ApiOptions): Sender {
  const send = sendOverUndici(options);
  return {
    send,
    upload: (url, headers, file) => {
      const { type, body } = multipart(file);
      return send(url, { method: 'POST', headers: { ...headers, 'content-type': type }, body });
    },
  };
}
