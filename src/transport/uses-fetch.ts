import type { TransportOptions } from './options.js';

/** Whether the entries for Node send with `fetch`, and not with undici. */
export function usesFetch({ dispatcher, fetch, proxy }: TransportOptions): boolean {
  // undici reads the environment, for which Deno would need another permission.
  return Boolean(fetch) || ('Deno' in globalThis && !dispatcher && !proxy);
}
