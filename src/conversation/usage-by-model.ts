import { distinctUntilChanged, filter, map, pipe, scan, type OperatorFunction } from 'rxjs';
import type { ClaudeEvent } from '../protocol/events.js';
import { asText, fieldsOf } from '../protocol/json.js';
import type { Message, Usage, UsageByModel } from '../protocol/messages.js';
import { mergeDelta } from '../state/message-delta.js';
import { addUsage, uncounted } from '../state/usage.js';

/** The usage that has been billed for the events so far. */
export interface Bill {
  /** The usage of the replies that have ended, and of sub-agents. */
  readonly settled: UsageByModel;
  /** The reply in progress, without its content. Its counts can still change. */
  readonly reply?: Message;
}

/** The bill before any event. */
export const EMPTY_BILL: Bill = { settled: {} };

const UNKNOWN_MODEL = 'unknown';

/**
 * The running totals of all that was billed, by model id, each time that a count arrives. They include replies that
 * were cut or restarted, compactions, advisors and sub-agents.
 */
export function usageByModel(): OperatorFunction<ClaudeEvent, UsageByModel> {
  return pipe(
    scan(addToBill, EMPTY_BILL),
    distinctUntilChanged(),
    map(totalsOf),
    distinctUntilChanged((before, after) => JSON.stringify(before) === JSON.stringify(after)),
    filter((totals) => Object.keys(totals).length > 0),
  );
}

/** The bill after `event`. Returns `bill` itself if the event does not affect it. */
export function addToBill(bill: Bill, event: ClaudeEvent): Bill {
  const { settled, reply } = bill;
  switch (event.type) {
    case 'message_start':
      return { settled, reply: event.message };
    case 'message_delta':
      return reply ? { settled, reply: mergeDelta(reply, event) } : bill;
    case 'turn_end':
      // After a fallback, only the complete message names the model that took over.
      return { settled: addReply(settled, event.message, reply?.model) };
    case 'tool_progress':
      return event.billed ? { ...bill, settled: addByModel(settled, event.billed) } : bill;
    case 'turn_start':
    case 'retry':
    case 'done':
    case 'error':
      return reply ? { settled: totalsOf(bill) } : bill;
    default:
      return bill;
  }
}

/** The totals of a bill, with its reply in progress. */
export function totalsOf({ settled, reply }: Bill): UsageByModel {
  return reply ? addReply(settled, reply) : settled;
}

function addReply(totals: UsageByModel, { usage, model }: Message, firstModel = model): UsageByModel {
  if (!usage) return totals;
  const { iterations, ...own } = usage;
  const shares = [
    { [asText(model) ?? UNKNOWN_MODEL]: own },
    ...uncounted(usage).map((counts) => ({ [asText(counts.model) ?? asText(firstModel) ?? UNKNOWN_MODEL]: counts })),
  ];
  return shares.reduce(addByModel, totals);
}

/** `addUsage` adds nested objects field by field, which is what a table of models needs. */
function addByModel(totals: UsageByModel, more: UsageByModel): UsageByModel {
  return addUsage(totals, more) as UsageByModel;
}

/** The counts by which `after` differs from `before`, at every level of nesting. */
export function difference(after: Usage, before: Usage): Usage {
  const names = new Set([...Object.keys(after), ...Object.keys(before)]);
  const changes = [...names].flatMap((name): [string, unknown][] => {
    const [now, earlier] = [after[name], before[name]];
    if (typeof (now ?? earlier) === 'number') {
      return now === earlier ? [] : [[name, Number(now ?? 0) - Number(earlier ?? 0)]];
    }
    const inner = difference(fieldsOf(now), fieldsOf(earlier));
    return Object.keys(inner).length > 0 ? [[name, inner]] : [];
  });
  return Object.fromEntries(changes);
}
