import type { EventOf } from '../protocol/events.js';
import { known, pick } from '../protocol/json.js';
import type { Message, Usage } from '../protocol/messages.js';

/** `message` with what a `message_delta` says of its end and its usage. A `null` erases nothing that is known. */
export function mergeDelta(message: Message, event: EventOf<'message_delta'>): Message {
  const { delta, usage, context_management, input_transformations } = event;
  const { stop_sequence, stop_details, ...withoutStop } = message;
  const { stop_reason, ...fields } = delta ?? {};
  // The details of a stop belong to its reason, so they are replaced with it, nulls included.
  const stop = pick(fields, (_, name) => name.startsWith('stop_'));
  return {
    ...(stop_reason ? { ...withoutStop, stop_reason, ...stop } : message),
    ...known({ ...fields, context_management, input_transformations }),
    ...(usage && { usage: mergeUsage(message.usage ?? {}, usage) }),
    content: message.content,
  };
}

/** These are running totals, so each overwrites the last. */
function mergeUsage(before: Usage, usage: Usage): Usage {
  const merged: Usage = { ...before, ...known(usage) };
  // Only a compaction or a fallback makes a prompt shrink. Otherwise a 0 is a gateway's word for "not known".
  const isCredible = merged.iterations || promptSize(merged) >= promptSize(before);
  return isCredible ? merged : { ...before, ...pick(usage, Boolean) };
}

function promptSize(usage: Usage): number {
  return (usage.input_tokens ?? 0) + (usage.cache_read_input_tokens ?? 0) + (usage.cache_creation_input_tokens ?? 0);
}
