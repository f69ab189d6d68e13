import { map, pipe, reduce, type OperatorFunction } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import { messageText, textOf, type ClaudeEvent, type EventOf } from '../protocol/events.js';
import type { Message } from '../protocol/messages.js';

/** How far the latest run has come. */
interface Progress {
  /** Its latest whole reply. */
  readonly reply?: Message;
  /** The text since then. */
  readonly unfinished: string;
  readonly end?: EventOf<'done' | 'error'>;
}

const START: Progress = { unfinished: '' };

/**
 * The text of the last reply, once, when the events end. A run that stopped short fails with a `ClaudeError` of the
 * kind `truncated`, whose `code` is the reason and whose `partial` is what arrived. An `error` event is thrown.
 */
export function finalText(): OperatorFunction<ClaudeEvent, string> {
  return pipe(finalReply(), map(messageText));
}

/** The last reply, once, when the events end. Fails as `finalText` does. */
export function finalReply(): OperatorFunction<ClaudeEvent, Message> {
  return pipe(reduce(follow, START), map(finishedReply));
}

function follow(progress: Progress, event: ClaudeEvent): Progress {
  if (event.type === 'done' || event.type === 'error') return { ...(progress.end ? START : progress), end: event };
  if (event.type === 'turn_start' && event.turn === 1) return START;
  if (event.type === 'turn_end') return { reply: event.message, unfinished: '' };
  if (event.type === 'retry') return { ...progress, unfinished: '' };
  const text = textOf(event);
  return text ? { ...progress, unfinished: progress.unfinished + text } : progress;
}

function finishedReply({ reply, unfinished, end }: Progress): Message {
  if (end?.type === 'error') throw new ClaudeError(end.error.kind, end.error.message, end.error);
  const reason = end?.reason ?? undefined;
  const isFinished = reason === 'end_turn' || reason === 'stop_sequence';
  if (isFinished && reply) return reply;
  const partial: Message | undefined = unfinished
    ? { role: 'assistant', content: [{ type: 'text', text: unfinished }] }
    : reply;
  const message = isFinished
    ? 'The run was complete already, and has no new reply'
    : `The run stopped short (${reason ?? 'no reason given'})`;
  throw new ClaudeError('truncated', message, { code: reason, partial });
}
