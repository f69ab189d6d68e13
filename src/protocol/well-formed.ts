import { ClaudeError } from './errors.js';
import type { ClaudeEvent } from './events.js';
import { isBlock, isObject, isString } from './messages.js';
import { listOf, nestsOver, nullable, shape, tableOf, type Test } from './shape.js';

/** `JSON.stringify` overflows the stack at a few thousand levels. */
const MAX_DEPTH = 1000;

const text = nullable(isString);
const object = nullable(isObject);
const index: Test = (value) => Object(value) !== value;

/** Tests an object by its `type`. One of another type may hold anything. */
function byType(tests: Record<string, Test>): Test {
  const table = new Map<unknown, Test>(Object.entries(tests));
  return (value) => isObject(value) && (table.get(value.type)?.(value) ?? true);
}

const blockFields = byType({
  text: shape({ citations: nullable(listOf(isObject)) }),
  thinking: shape({ thinking: text, signature: text }),
});
const callFields = shape({ id: text, name: text });

/** A block of a history, which only the API has to understand in full. */
const sentBlock: Test = (value) =>
  isObject(value) && isBlock(value) && (value.type !== 'tool_result' || hasContent(value));
const hasContent: Test = shape({ content: (value) => text(value) || listOf(sentBlock)(value) });

const block: Test = (value) =>
  sentBlock(value) && blockFields(value) && (!('input' in Object(value)) || callFields(value));

const delta = byType({
  text_delta: shape({ text }),
  citations_delta: shape({ citation: object }),
  thinking_delta: shape({ thinking: text }),
  signature_delta: shape({ signature: text }),
  input_json_delta: shape({ partial_json: isString }),
});

const messageFields = { stop_reason: text, usage: object, container: nullable(shape({ id: text })) };
const call = shape({ id: isString });
const failure = shape({ error: shape({ message: text }) });

/** Whether a value is a history that can be read without further checks. */
export const isHistory = listOf(hasContent);

/** Whether the fields of an event that this library reads have their types. */
export const hasShape = byType({
  message_start: shape({ message: shape({ ...messageFields, content: nullable(listOf(block)) }) }),
  content_block_start: shape({ index, content_block: block }),
  content_block_delta: shape({ index, delta }),
  content_block_stop: shape({ index }),
  message_delta: shape({ delta: nullable(shape(messageFields)), usage: object }),
  turn_start: shape({ messages: nullable(isHistory), prompt: nullable(hasContent) }),
  retry: failure,
  mend: shape({ messages: isHistory }),
  turn_end: shape({
    message: shape({ ...messageFields, content: listOf(block) }),
    invalidInputs: nullable(tableOf(isString)),
  }),
  tool_approval: call,
  tool_start: call,
  tool_progress: call,
  tool_end: shape({ id: isString, result: isBlock }),
  done: shape({ reason: text }),
  error: failure,
});

/** Whether `event` nests so deeply that folding it or writing it out could fail. Progress is only handed on. */
export function isTooDeep(event: { readonly type?: unknown }): boolean {
  return event.type !== 'tool_progress' && nestsOver(event, MAX_DEPTH);
}

/** Returns `event` if it can be folded and shown, and otherwise throws an error of the kind `protocol`. */
export function wellFormed(event: ClaudeEvent): ClaudeEvent {
  if (!hasShape(event) || isTooDeep(event)) throw malformed(event);
  return event;
}

/** The error for an event that cannot be folded. */
export function malformed({ type }: { readonly type?: unknown }): ClaudeError {
  return new ClaudeError(
    'protocol',
    `The server sent ${isString(type) ? `a ${type}` : 'an event'} that is malformed or out of order`,
  );
}
