import {
  catchError,
  concatWith,
  connect,
  defer,
  delay,
  EMPTY,
  filter,
  map,
  merge,
  of,
  Subject,
  takeUntil,
  tap,
  type Observable,
} from 'rxjs';
import { amend, ClaudeError } from '../protocol/errors.js';
import { isLoopType, type ClaudeEvent, type TransportEvent } from '../protocol/events.js';
import type { MessageRequest } from '../protocol/messages.js';
import { foldDraft, type Draft } from '../state/draft.js';
import { inPlace } from '../state/put.js';
import type { Transport } from '../transport/options.js';
import { checkCallIds, checkEvent } from './check-event.js';

/** How long a body may stay open after `message_stop`. One that ends in time leaves a socket that can be reused. */
const LINGER_MS = 250;

/**
 * One attempt: the transport's events, and `turn_end` as soon as the reply is whole. Completes when the body has
 * ended. A `ClaudeError` from here carries the request id and the partial message.
 */
export function readReply(
  transport: Transport,
  request: MessageRequest,
  turn: number,
  maxInputDepth = 128,
): Observable<ClaudeEvent> {
  return defer(() => {
    let draft: Draft | undefined;
    let requestId: string | undefined;
    let stopped = false;
    const stop$ = new Subject<void>();

    const fold = (event: TransportEvent): void => {
      checkEvent(event, draft, maxInputDepth);
      if (event.type === 'response') requestId = event.requestId;
      if (event.type === 'message_stop' && draft) {
        if (!draft.message.stop_reason && hasOpenBlocks(draft)) throw truncated();
        checkCallIds(draft);
      }
      draft = foldDraft(draft, event as ClaudeEvent, inPlace);
    };

    // A proxy can end the body cleanly in mid-answer, so without `message_stop` only a stop reason proves anything.
    const verdict$ = defer(() => {
      if (stopped) return EMPTY;
      if (!draft?.message.stop_reason || hasOpenBlocks(draft)) throw truncated();
      checkCallIds(draft);
      return of(turnEnd(draft, turn, request));
    });

    return defer(() => transport(request)).pipe(
      takeUntil(stop$.pipe(delay(LINGER_MS))),
      // A server's own `done` or `response` must not pass for ours.
      filter(({ type }, at) => !stopped && !isLoopType(type) && (type !== 'response' || at === 0)),
      tap(fold),
      connect((event$) =>
        merge(
          event$ as Observable<ClaudeEvent>,
          event$.pipe(
            filter(({ type }) => type === 'message_stop'),
            tap(() => {
              stopped = true;
              stop$.next();
            }),
            map(() => turnEnd(draft!, turn, request)),
          ),
        ),
      ),
      concatWith(verdict$),
      catchError((error: unknown) => {
        if (stopped) return EMPTY;
        if (!(error instanceof ClaudeError)) throw error;
        throw amend(error, { requestId: error.requestId ?? requestId, partial: draft?.message });
      }),
    );
  });
}

function turnEnd({ message, invalidInputs }: Draft, turn: number, request: MessageRequest): ClaudeEvent {
  const summarized = message.content.some(({ type, content }) => type === 'compaction' && content);
  return {
    type: 'turn_end',
    turn,
    message,
    ...(Object.keys(invalidInputs).length > 0 && { invalidInputs }),
    ...(request.compaction != null && summarized && { replacesHistory: true }),
  };
}

const hasOpenBlocks = (draft: Draft | undefined): boolean => Object.keys(draft?.open ?? {}).length > 0;

const truncated = (): ClaudeError =>
  new ClaudeError('truncated', 'The reply was cut off before it was complete', { retryable: true });
