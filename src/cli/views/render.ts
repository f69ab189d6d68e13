// Each view reads the events for itself and writes its share of the output.
import {
  buffer,
  distinctUntilChanged,
  filter,
  map,
  merge,
  mergeMap,
  scan,
  skipWhile,
  tap,
  type Observable,
} from 'rxjs';
import { ofType, text, type ClaudeEvent, type ContentBlock, type Usage } from '../../node.js';
import type { Flags } from '../flags.js';
import { aside, endLine, note, print, spin } from '../screen.js';

type View = (event$: Observable<ClaudeEvent>) => Observable<unknown>;

/** All the views that the flags ask for. `event$` must be shared. */
export function render(event$: Observable<ClaudeEvent>, flags: Flags): Observable<unknown> {
  const views = [
    flags.json ? json : answer,
    flags.thinking && thinking,
    process.stderr.isTTY && activity,
    !flags.json && sources,
    flags.usage && usage,
  ];
  return merge(...views.map((view) => (view ? view(event$) : [])));
}

const json: View = (event$) => event$.pipe(tap((event) => print(`${JSON.stringify(event)}\n`)));

const answer: View = (event$) => {
  const end$ = event$.pipe(ofType('turn_end', 'done', 'error'));
  return passages(event$.pipe(text()), end$).pipe(tap((piece) => print(piece ?? '\n')));
};

const thinking: View = (event$) => {
  const thought$ = event$.pipe(
    ofType('content_block_delta'),
    map(({ delta }) => delta.type === 'thinking_delta' && delta.thinking),
    filter(Boolean),
  );
  return passages(thought$, event$.pipe(ofType('content_block_stop'))).pipe(
    tap((piece) => (piece ? aside(piece) : endLine())),
  );
};

/** The pieces of text, and `undefined` for each end that follows some. */
function passages(piece$: Observable<string>, end$: Observable<unknown>): Observable<string | undefined> {
  return merge(piece$, end$.pipe(map(() => undefined))).pipe(
    distinctUntilChanged((before, now) => before === undefined && now === undefined),
    skipWhile((piece) => piece === undefined),
  );
}

/** An event, and the ids of the calls whose question is open after it. */
interface Activity {
  readonly event?: ClaudeEvent;
  readonly asking: readonly string[];
}

const activity: View = (event$) =>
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
      return `→ ${event.name} ${clip(JSON.stringify(event.input))}`;
    case 'tool_end':
      return event.result.is_error ? `✗ ${event.name}: ${clip(event.result.content as string)}` : undefined;
    default:
      return undefined;
  }
}

const sources: View = (event$) =>
  event$.pipe(
    ofType('turn_end'),
    buffer(event$.pipe(ofType('done', 'error'))),
    map((replies) => new Set(replies.flatMap(({ message }) => message.content.flatMap(sourcesOf)))),
    filter((cited) => cited.size > 0),
    mergeMap((cited) => ['Sources:', ...[...cited].map((source, at) => `[${at + 1}] ${source}`)]),
    tap((line) => note(line)),
  );

function sourcesOf(block: ContentBlock): string[] {
  const citations = block.type === 'text' ? (block.citations ?? []) : [];
  return citations.map(({ title, document_title, url, source, document_index }) => {
    const names = [title ?? document_title, url ?? source].filter((name) => typeof name === 'string');
    return names.join(' ') || `Document ${Number(document_index ?? 0) + 1}`;
  });
}

/** The times of one run, in milliseconds. */
interface Timing {
  readonly askedAt: number;
  readonly replyAt: number;
  readonly writingMs: number;
  readonly firstTokenMs?: number;
  readonly total?: Usage;
}

const NO_TIMING: Timing = { askedAt: 0, replyAt: 0, writingMs: 0 };

const usage: View = (event$) =>
  event$.pipe(
    scan((timing, event) => time(timing, event, performance.now()), NO_TIMING),
    tap(({ total, firstTokenMs, writingMs }) => total && note(describeUsage(total, firstTokenMs, writingMs))),
  );

function time({ total, ...timing }: Timing, event: ClaudeEvent, now: number): Timing {
  switch (event.type) {
    case 'turn_start':
      return event.turn === 1 ? { ...NO_TIMING, askedAt: now } : timing;
    case 'message_start':
      return { ...timing, replyAt: now };
    case 'content_block_delta':
      return { firstTokenMs: now - timing.askedAt, ...timing };
    case 'turn_end':
      return { ...timing, writingMs: timing.writingMs + now - timing.replyAt };
    default:
      return event.type === 'done' ? { ...timing, total: event.usage } : timing;
  }
}

function describeUsage(total: Usage, firstTokenMs: number | undefined, writingMs: number): string {
  const { input_tokens: input, output_tokens: output } = total;
  const { cache_read_input_tokens: read, cache_creation_input_tokens: stored } = total;
  return [
    `Tokens: ${input ?? 'unknown'} in, ${output ?? 'unknown'} out`,
    (read || stored) && `cache: ${read ?? 0} read, ${stored ?? 0} written`,
    firstTokenMs && `first token after ${seconds(firstTokenMs)}`,
    output && writingMs && `${Math.round((output / writingMs) * 1000)} tokens/s`,
  ]
    .filter(Boolean)
    .join('; ');
}

const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
const clip = (line: string): string => (line.length > 300 ? `${line.slice(0, 300)}…` : line);
