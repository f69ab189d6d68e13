import type { MonoTypeOperatorFunction } from 'rxjs';
import { stage } from '../flow/stage.js';
import type { ClaudeEvent } from '../protocol/events.js';
import { describe, type Copy } from '../state/rewrite.js';
import { nextTrial } from './ladder.js';
import type { Position, Sending, Step } from './step.js';
import type { Arrival } from './until-whole.js';

/** How to send a mended copy of the history that was sent, if `end` is a refusal and a copy could help. */
export function mendAfter(end: Step, { state: { messages } }: Position): Sending | undefined {
  const { event } = end;
  const { request, number, shown, mended, trial: refused, firstFailure = end } = end.attempt!;
  if (mended) return undefined;
  if (event.type === 'error') {
    const trial = shown ? undefined : nextTrial(messages, { error: event.error, request }, refused);
    return trial && { number, trial, firstFailure };
  }
  const trial = end.state.unfinished?.stopReason === 'refusal' ? nextTrial(messages, 'refusal', refused) : undefined;
  return trial && { number, trial };
}

/**
 * The failure to report when no copy helped. Of two alike, the first speaks of the history as it stays. A copy that
 * failed with the kind `config` was never sent, so it says nothing of the history.
 */
export function toReport(failure: Step): Step {
  const { mended, firstFailure = failure } = failure.attempt!;
  const { kind, status } = failure.state.error!;
  const addsNothing = kind === 'config' || status === firstFailure.state.error!.status;
  return !mended && addsNothing ? firstFailure : failure;
}

/**
 * Puts the `mend` event for `copy` before the first sign that the API accepted it. A `message_start` alone is none:
 * a gateway sends one before it has asked, and a `refusal` follows one.
 */
export function onceAccepted({ changes, ...copy }: Copy): MonoTypeOperatorFunction<Arrival | ClaudeEvent> {
  const description = `Mended a history that the API refused: ${describe(changes)}`;
  const mend: ClaudeEvent = { type: 'mend', description, ...copy };
  return stage((output) => {
    let accepted = false;
    const next = (arrival: Arrival | ClaudeEvent): void => {
      if (!accepted && showsAcceptance(arrival)) {
        accepted = true;
        output.next(mend);
      }
      output.next(arrival);
    };
    return { next };
  });
}

/** The event has not been checked yet, so any of its fields may be missing. */
function showsAcceptance(event: Arrival | ClaudeEvent): boolean {
  if (event.type === 'message_start')
    return event.message?.content?.length > 0 && event.message.stop_reason !== 'refusal';
  if (event.type === 'message_delta') return (event.delta?.stop_reason ?? 'refusal') !== 'refusal';
  return event.type === 'content_block_start';
}
