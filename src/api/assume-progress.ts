import { connect, interval, map, merge, take, takeUntil } from 'rxjs';
import type { HttpRequest, Send } from '../transport/exchange.js';
import { SIGN_OF_LIFE } from '../transport/response.js';

const TICK_MS = 100;
/** 64 kB a second: the slowest upload that is allowed for. */
const BYTES_PER_TICK = 6400;

/**
 * For a `send` over `fetch`, which reports no progress of an upload. Holds off the idle timeout for as long as a slow
 * link would need for the request's body, or until the response begins.
 */
export function assumeProgress(send: Send): Send {
  return (url, request) => {
    const progress$ = interval(TICK_MS).pipe(
      take(Math.floor(sizeOf(request) / BYTES_PER_TICK)),
      map(() => SIGN_OF_LIFE),
    );
    return send(url, request).pipe(connect((part$) => merge(part$, progress$.pipe(takeUntil(part$)))));
  };
}

function sizeOf({ body = '' }: HttpRequest): number {
  return typeof body === 'string' ? body.length : (body.get('file') as File).size;
}
