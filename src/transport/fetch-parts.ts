import { Observable } from 'rxjs';
import { networkError } from './http-error.js';
import type { ResponsePart } from './response.js';

/** Fetches on subscription, and aborts on unsubscription. It follows no redirect, which could take the key elsewhere. */
export function fetchParts(
  url: URL,
  init: RequestInit,
  send: typeof fetch = fetch,
  toError: typeof networkError = networkError,
): Observable<ResponsePart> {
  return new Observable((subscriber) => {
    const controller = new AbortController();
    let phase: 'request' | 'body' = 'request';
    const pump = async (): Promise<void> => {
      const response = await send(url.href, { ...init, redirect: 'manual', signal: controller.signal });
      phase = 'body';
      subscriber.next({ status: response.status, headers: Object.fromEntries(response.headers) });
      const sink = new WritableStream<Uint8Array>({ write: (chunk) => subscriber.next(chunk) });
      await response.body?.pipeTo(sink, { signal: controller.signal });
      subscriber.complete();
    };
    pump().catch((error: unknown) => subscriber.error(toError(error, url, phase)));
    return () => controller.abort();
  });
}
