import { fieldsOf, isObject } from '../protocol/json.js';
import type { Usage } from '../protocol/messages.js';
import type { State } from './state.js';

/** The usage of `state` plus the usage of the reply in progress, which is billed even if it never ends. */
export function billed({ usage, reply }: Pick<State, 'usage' | 'reply'>): Usage {
  return addReply(usage, reply?.usage);
}

/** Adds to `total` everything that is billed for one reply. */
export function addReply(total: Usage, usage: Usage | undefined): Usage {
  return usage ? [usage, ...uncounted(usage)].reduce(addUsage, total) : total;
}

/** The iterations that a reply's own counts leave out: compactions, advisors, and models that declined midway. */
export function uncounted({ iterations }: Usage): Usage[] {
  const all: Usage[] = Array.isArray(iterations) ? (iterations as unknown[]).filter(isObject) : [];
  const fellBack = all.some(({ type }) => type === 'fallback_message');
  return all.filter(({ type, output_tokens }) =>
    type === 'message' ? fellBack && output_tokens : type === 'compaction' || type === 'advisor_message',
  );
}

/**
 * Adds two usages. Counts are summed, lists are concatenated, and labels such as `service_tier` are not taken from
 * `more`.
 */
export function addUsage(total: Usage, more: Usage): Usage {
  const sum: Record<string, unknown> = { ...total };
  for (const [name, value] of Object.entries(more)) {
    if (name in Object.prototype) continue;
    const before = total[name];
    if (typeof value === 'number') sum[name] = value + (typeof before === 'number' ? before : 0);
    else if (Array.isArray(value)) sum[name] = [before ?? [], value].flat();
    else if (isObject(value)) sum[name] = addUsage(fieldsOf(before), value);
  }
  return sum;
}
