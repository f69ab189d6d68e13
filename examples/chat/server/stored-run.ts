import type { ClaudeEvent } from 'claude-rx';
import {
  connect,
  filter,
  ignoreElements,
  map,
  merge,
  sampleTime,
  ReplaySubject,
  scan,
  share,
  startWith,
  tap,
  timestamp,
  type MonoTypeOperatorFunction,
  type OperatorFunction,
} from 'rxjs';
import { reduceChat, type Chat, type ChatEvent } from '../shared/chat.js';

/** How much of a reply a crash can lose. A write for each delta would cost far more than it saves. */
const REPLY_SAVE_MS = 1000;

/** An event, and the chat after it. The first step has no event. */
interface Step {
  readonly chat: Chat;
  readonly event?: ClaudeEvent;
}

/**
 * Applies a run's events to `start`, saves the chat as it changes, and shares the run. Each reader gets a snapshot of the chat
 * as it stands, and then the events that follow it. If `save` throws, the run ends with that error.
 */
export function storedRun(start: Chat, save: (chat: Chat) => void): OperatorFunction<ClaudeEvent, ChatEvent> {
  const first: Step = { chat: start };
  return (event$) =>
    event$.pipe(
      scan(({ chat }, event): Step => ({ chat: reduceChat(chat, event), event }), first),
      saveWith(({ chat }) => save(chat)),
      startWith(first),
      timestamp(),
      // Never reset: a late reader must not start the run again.
      share({
        connector: () => new ReplaySubject(1),
        resetOnError: false,
        resetOnComplete: false,
        resetOnRefCountZero: false,
      }),
      map(({ value: { chat, event }, timestamp }, index): ChatEvent =>
        event && index > 0 ? event : { type: 'snapshot', chat: later(chat, Date.now() - timestamp), running: true },
      ),
    );
}

/** The chat after `elapsedMs` with no event. Only the wait for a retry has changed. */
function later(chat: Chat, elapsedMs: number): Chat {
  const { retry } = chat.state;
  if (!retry) return chat;
  return { ...chat, state: { ...chat.state, retry: { ...retry, delayMs: Math.max(0, retry.delayMs - elapsedMs) } } };
}

/** Saves each step before it is passed on, except in the middle of a reply. */
function saveWith(save: (step: Step) => void): MonoTypeOperatorFunction<Step> {
  const isMidReply = ({ chat }: Step): boolean => chat.state.reply !== undefined;
  return connect((step$) => {
    const settled$ = step$.pipe(filter((step) => !isMidReply(step)));
    const sampled$ = step$.pipe(sampleTime(REPLY_SAVE_MS), filter(isMidReply));
    return merge(merge(settled$, sampled$).pipe(tap(save), ignoreElements()), step$);
  });
}
