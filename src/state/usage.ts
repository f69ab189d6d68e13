import { isObject, type Usage } from '../protocol/messages.js';
import type { State } from './state.js';

/** The usage of `state` with that of its reply in progress, which is billed even if it never ends. */
export function billed({ usage, reply }: State): Usage {
  return reply?.usage ? addUsage(usage, reply.usage) : usage;
}

/** The usage of separate requests together: counts add up, lists join, and labels such as `service_tier` are left out. */
export function addUsage(total: Usage, more: Usage | undefined): Usage {
  const sum: Record<string, unknown> = { ...total };
  for (const [name, value] of Object.entries(more ?? {})) {
    const before = total[name];
    if (typeof value === 'number') sum[name] = value + (typeof before === 'number' ? before : 0);
    else if (Array.isArray(value)) sum[name] = [before ?? [], value].flat();
    else if (isObject(value)) sum[name] = addUsage(isObject(before) ? before : {}, value);
  }
  return sum;
}
