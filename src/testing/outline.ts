import { map, pipe, type OperatorFunction } from 'rxjs';
import { ofType } from '../conversation/operators.js';
import { textOf, type ClaudeEvent } from '../protocol/events.js';
import { isString } from '../protocol/json.js';

interface OutlineOptions {
  /** Ends each label that names a tool with the call's id: `tool_end search toolu_2`. */
  readonly ids?: boolean;
}

/**
 * Keeps the events of the given types, each as a short label, so that a test states their order and nothing else:
 * `turn_start 2`, `tool_end search`, `retry 1`, `done end_turn`, `error api`, `content_block_delta Hi`, `ping`.
 */
export function outline(
  ...typesAndOptions: (ClaudeEvent['type'] | OutlineOptions)[]
): OperatorFunction<ClaudeEvent, string> {
  const showsIds = typesAndOptions.some((item) => !isString(item) && item.ids);
  return pipe(
    ofType(...typesAndOptions.filter((item) => isString(item))),
    map((event) => [event.type, detail(event), showsIds && 'name' in event && event.id].filter(Boolean).join(' ')),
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
