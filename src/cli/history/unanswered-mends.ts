import { scan, type OperatorFunction } from 'rxjs';
import type { ClaudeEvent, ContentBlock, State, Turn } from '../../node.js';
import { blocksOf, echo } from '../../state/history.js';
import { reduce } from '../../state/reduce.js';
import { between, toMessages } from '../../state/run-end.js';

/** An event of a run, with the state that may be saved after it. */
export interface SafeStep {
  readonly event: ClaudeEvent;
  readonly state: State;
  /** Whether a mend has no answer yet. `state` then holds neither the mend nor any part of its reply. */
  readonly withholdsMend?: boolean;
  /** On the step that completes the answer to a mend: the history as it was before that mend. */
  readonly beforeMend?: Turn[];
}

/**
 * Keeps each mend out of the state until its reply has ended with an answer or a tool call. If the run ends first,
 * its last state is that of a request that got no reply.
 */
export function withholdUnansweredMends(): OperatorFunction<SafeStep, SafeStep> {
  return scan((last: SafeStep, step: SafeStep): SafeStep => {
    const { event, state } = step;
    if (event.type !== 'mend' && !last.withholdsMend) return step;
    const unmended = between(last.state);
    if (event.type === 'turn_end' && isAnswer(echo(event.message))) {
      return { event, state, beforeMend: toMessages(unmended) };
    }
    const endsRun = event.type === 'done' || event.type === 'error';
    const safe = endsRun ? reduce(unmended, event) : unmended;
    // The reply is billed even though it is not kept.
    return { event, state: { ...safe, usage: state.usage }, withholdsMend: true };
  });
}

/** A reply can be an answer without text, as a compaction is. Thinking alone is none. */
export function isAnswer(turn: Turn<ContentBlock> | undefined): boolean {
  return turn?.role === 'assistant' && blocksOf(turn).some(({ type }) => !type.endsWith('thinking'));
}
