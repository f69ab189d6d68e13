import { scan, tap } from 'rxjs';
import { ofType, type ClaudeEvent } from '../../node.js';
import { clip, endLine, note, spin } from '../screen.js';
import { seconds, type View } from './view.js';

/** An event, and the ids of the calls whose question is open after it. */
interface Activity {
  readonly event?: ClaudeEvent;
  readonly asking: readonly string[];
}

/** A spinner, and a line for each call and each retry. */
export const activity: View = (event$) =>
  event$.pipe(
    ofType('turn_start', 'retry', 'tool_approval', 'tool_start', 'tool_end', 'done', 'error'),
    scan(trackQuestions, { asking: [] }),
    tap(showActivity),
  );

function trackQuestions({ asking }: Activity, event: ClaudeEvent): Activity {
  if (event.type === 'tool_approval') return { event, asking: [...asking, event.id] };
  return { event, asking: 'id' in event ? asking.filter((id) => id !== event.id) : [] };
}

function showActivity({ event, asking }: Activity): void {
  if (event?.type === 'done' || event?.type === 'error') return endLine();
  const line = event && describeActivity(event);
  if (line) note(line);
  // A spinner would write over an open question.
  if (asking.length === 0) spin();
}

function describeActivity(event: ClaudeEvent): string | undefined {
  switch (event.type) {
    case 'retry':
      return `↻ ${clip(event.error.message)}; retry ${event.attempt} in ${seconds(event.delayMs)}`;
    case 'tool_start':
      return `→ ${event.name} ${clip(toText(event.input))}`;
    case 'tool_end':
      return event.result.is_error ? `✗ ${event.name}: ${clip(toText(event.result.content))}` : undefined;
    default:
      return undefined;
  }
}

const toText = (value: unknown = ''): string => (typeof value === 'string' ? value : JSON.stringify(value));
