import { amend, ClaudeError, toClaudeError } from '../protocol/errors.js';
import { textOf, type ClaudeEvent } from '../protocol/events.js';
import type { MessageRequest } from '../protocol/messages.js';
import type { Draft } from '../state/draft.js';
import { inPlace } from '../state/put.js';
import { advance } from '../state/reduce.js';
import type { State } from '../state/state.js';
import { billed } from '../state/usage.js';
import { checkEvent, checkWhole } from './check-event.js';
import { adopt } from './foreign-error.js';
import type { Trial } from './ladder.js';
import { retryOrError, type RetryOptions } from './retries.js';
import { turnEnd } from './turn-end.js';
import { ENDED, FAILED, type Arrival } from './until-whole.js';

/** How one reply is read. */
export interface StreamOptions extends RetryOptions {
  /** How deeply a tool's input may nest. Default: 128. */
  readonly maxInputDepth?: number | undefined;
}

/** Where a run stands. */
export interface Position {
  /** What happened last. */
  readonly event?: ClaudeEvent;
  /** Its `usage` is that of this run. It is folded in place, so read it before the next step. */
  readonly state: State;
  readonly turn: number;
  readonly attempt?: Attempt;
  /** What an `error` event stands for. */
  readonly thrown?: unknown;
}

/** An event, and where the run stands after it. */
export interface Step extends Position {
  readonly event: ClaudeEvent;
}

/** How a turn's request is to be sent. */
export interface Sending {
  /** From 1. Only a retry raises it. */
  readonly number: number;
  /** The mended copy that takes the place of the history. */
  readonly trial?: Trial;
  /** The failure that set off the trials. */
  readonly firstFailure?: Step;
}

/** One sending of a request. */
export interface Attempt extends Sending {
  readonly request: MessageRequest;
  readonly requestId?: string;
  /** Whether the API has accepted its mended copy. */
  readonly mended?: boolean;
  /** Whether a part of its reply has gone out. */
  readonly shown?: boolean;
}

const MAX_INPUT_DEPTH = 128;

/** The reducer of a run: checks what arrives and folds it. A failure becomes a `retry` step or an `error` step. */
export function fold(last: Position, arrival: Arrival | ClaudeEvent, options: StreamOptions): Step {
  const draft = last.state.draft as Draft | undefined;
  try {
    if (arrival.type === FAILED) throw adopt(arrival.thrown);
    if (arrival.type === ENDED) {
      const whole = checkWhole(draft, last.event?.type === 'message_stop');
      return record(last, turnEnd(whole, last.turn, last.attempt?.request));
    }
    checkEvent(arrival as ClaudeEvent, draft, options.maxInputDepth ?? MAX_INPUT_DEPTH);
    return record(last, arrival as ClaudeEvent);
  } catch (thrown) {
    if (!(thrown instanceof ClaudeError && last.attempt)) return fail(last, thrown);
    const error = amend(thrown, { requestId: thrown.requestId ?? last.attempt.requestId, partial: draft?.message });
    const outcome = retryOrError(error, last.attempt, options);
    return outcome instanceof ClaudeError ? fail(last, outcome) : record(last, outcome);
  }
}

/** The step of an event that needs no check. */
export function record({ state, turn, attempt }: Position, event: ClaudeEvent): Step {
  return {
    event,
    state: advance(state, event, inPlace),
    turn: event.type === 'turn_start' ? event.turn : turn,
    attempt: attempt && observe(attempt, event),
  };
}

/** The event that ends a run here. */
export function done({ state }: Position, reason: string | null = null): ClaudeEvent {
  return { type: 'done', reason, usage: billed(state) };
}

/** The step that ends a run with `error`. */
export function fail(last: Position, thrown: unknown): Step {
  return { ...record(last, { type: 'error', error: toClaudeError(thrown).toJSON() }), thrown };
}

function observe(attempt: Attempt, event: ClaudeEvent): Attempt {
  if (event.type === 'response') return { ...attempt, requestId: event.requestId };
  if (event.type === 'mend') return { ...attempt, mended: true };
  if (attempt.shown) return attempt;
  return event.type === 'content_block_delta' || textOf(event) ? { ...attempt, shown: true } : attempt;
}
