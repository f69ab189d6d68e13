import { connect, interval, map, merge, take, takeUntil, type MonoTypeOperatorFunction } from 'rxjs';
import { SIGN_OF_LIFE, type ResponsePart } from '../transport/response.js';
import type { Send } from '../transport/exchange.js';
import type { Sender } from './calls.js';
import { nameOf } from './multipart.js';

const TICK_MS = 100;
/** 64 kB a second: the slowest upload that the idle timeout allows for. */
const BYTES_PER_TICK = 6400;

/** Sends through `fetch`, which encodes a form by itself and reads its file as it goes. */
export function fetchSender(send: Send<string | FormData>): Sender {
  return {
    send: (url, request) => send(url, request).pipe(assumeProgress(request.body?.length ?? 0)),
    upload: (url, { 'content-type': json, ...headers }, file) => {
      const body = new FormData();
      body.append('file', file, nameOf(file));
      return send(url, { method: 'POST', headers, body }).pipe(assumeProgress(file.size));
    },
  };
}

/** `fetch` reports no progress of a request's body. This holds off the idle timeout for as long as a slow link needs. */
function assumeProgress(size: number): MonoTypeOperatorFunction<ResponsePart> {
  const progress$ = interval(TICK_MS).pipe(
    take(Math.floor(size / BYTES_PER_TICK)),
    map(() => SIGN_OF_LIFE),
  );
  return connect((part$) => merge(part$, progress$.pipe(takeUntil(part$))));
}
