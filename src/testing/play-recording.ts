import { concatMap, delay, from, identity, of, startWith, type Observable } from 'rxjs';
import type { TransportEvent } from '../protocol/events.js';
import type { Recording } from '../protocol/recording.js';
import { readResponse } from '../transport/reply.js';
import type { ResponsePart } from '../transport/response.js';

/**
 * Turns a parsed recording file into a turn for `scriptedTransport`. The Observable is cold and keeps the recorded
 * delays, which run in virtual time under `TestScheduler`. The bytes go through the real parser, so a recorded error
 * comes out as its `ClaudeError`.
 */
export function playRecording({ status, headers, chunks }: Recording): Observable<TransportEvent> {
  const lowerCased = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value] as const);
  return from(chunks).pipe(
    concatMap(({ delay_ms, data }) =>
      of(new TextEncoder().encode(data)).pipe(delay_ms > 0 ? delay(delay_ms) : identity),
    ),
    startWith<ResponsePart>({ status, headers: Object.fromEntries(lowerCased) }),
    readResponse({}, identity),
  );
}
