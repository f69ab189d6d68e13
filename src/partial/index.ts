import { defer, filter, map, type OperatorFunction } from 'rxjs';
import { textOf, type ClaudeEvent, type ToolCall } from '../protocol/events.js';
import { isObject } from '../protocol/json.js';
import { growingJson } from './growing-json.js';

/** Each tool call as far as the model has written it. For display only: it is unchecked, and may never be finished. */
export function partialInput(): OperatorFunction<ClaudeEvent, ToolCall> {
  return (event$) =>
    defer(() => {
      const writing = new Map<number, { id: string; name: string; read: (fragment: string) => unknown }>();
      const toCall = (event: ClaudeEvent): ToolCall | undefined => {
        if (event.type === 'content_block_stop') writing.delete(event.index);
        if (event.type === 'content_block_start' && 'input' in event.content_block) {
          const { id, name } = event.content_block;
          writing.set(event.index, { id: String(id), name: String(name), read: growingJson() });
        }
        if (event.type !== 'content_block_delta' || event.delta.type !== 'input_json_delta') return undefined;
        const call = writing.get(event.index);
        const input = call?.read(event.delta.partial_json);
        return call && isObject(input) ? { id: call.id, name: call.name, input } : undefined;
      };
      return event$.pipe(map(toCall), filter(Boolean));
    });
}

/**
 * Structured output as far as the model has written it, afresh for each reply. Text blocks before the JSON are
 * skipped, as in `finalOutput`. For display only: it is unchecked.
 */
export function partialOutput(): OperatorFunction<ClaudeEvent, unknown> {
  return (event$) =>
    defer(() => {
      let read = growingJson();
      let hasValue = false;
      const toValue = (event: ClaudeEvent): unknown => {
        if (event.type === 'message_start') hasValue = false;
        const mayStartJson = event.type === 'message_start' || event.type === 'content_block_start';
        if (mayStartJson && !hasValue) read = growingJson();
        const value = read(textOf(event));
        hasValue ||= value !== undefined;
        return value;
      };
      return event$.pipe(
        map(toValue),
        filter((value) => value !== undefined),
      );
    });
}
