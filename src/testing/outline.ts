import { map, pipe, type OperatorFunction } from 'rxjs';
import { ofType } from '../conversation/operators.js';
import { textOf, type ClaudeEvent } from '../protocol/events.js';

/**
 * Keeps the events of the given types, each as a short label, so that a test states their order and nothing else:
 * `turn_start 2`, `tool_end search`, `retry 1`, `done end_turn`, `error api`, `content_block_delta Hi`, `ping`.
 */
export function outline(...types: ClaudeEvent['type'][]): OperatorFunction<ClaudeEvent, string> {
  return pipe(
    ofType(...types),
    map((event) => [event.type, detail(event)].filter(Boolean).join(' ')),
  );
}

function detail(event: ClaudeEvent): string | number | null {
  if ('turn' in event) return event.turn;
  if ('name' in event) return event.name;
  if (event.type === 'tool_progress') return event.id;
  if (event.type === 'retry') return event.attempt;
  if (event.type === 'done') return event.reason;
  return event.type === 'error' ? event.error.kind : textOf(event);
}
