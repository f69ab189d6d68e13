// Each view reads the events for itself and writes its share of the output.
import { filter, map, merge, tap, type Observable } from 'rxjs';
import { ofType, text, type ClaudeEvent, type ContentBlock, type Usage } from '../node.js';
import type { Flags } from './flags.js';
import { aside, endLine, note, print, spin } from './screen.js';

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
  let printed = false;
  const text$ = event$.pipe(
    text(),
    tap(() => (printed = true)),
  );
  const newline$ = event$.pipe(
    ofType('turn_end', 'done', 'error'),
    filter(() => printed),
    tap(() => (printed = false)),
    map(() => '\n'),
  );
  return merge(text$, newline$).pipe(tap(print));
};

const thinking: View = (event$) => {
  let open = false;
  return event$.pipe(
    tap((event) => {
      if (event.type === 'content_block_delta' && event.delta.type === 'thinking_delta' && event.delta.thinking) {
        aside(event.delta.thinking);
        open = true;
      } else if (event.type === 'content_block_stop' && open) {
        endLine();
        open = false;
      }
    }),
  );
};

const activity: View = (event$) => {
  const asking = new Set<string>();
  return event$.pipe(
    ofType('turn_start', 'retry', 'tool_approval', 'tool_start', 'tool_end', 'done', 'error'),
    tap((event) => {
      if (event.type === 'tool_approval') return asking.add(event.id);
      if ('id' in event) asking.delete(event.id);
      else asking.clear();
      if (event.type === 'done' || event.type === 'error') return endLine();
      if (event.type === 'retry')
        note(`↻ ${clip(event.error.message)}; retry ${event.attempt} in ${seconds(event.delayMs)}`);
      if (event.type === 'tool_start') note(`→ ${event.name} ${clip(JSON.stringify(event.input))}`);
      if (event.type === 'tool_end' && event.result.is_error)
        note(`✗ ${event.name}: ${clip(event.result.content as string)}`);
      // A spinner would write over an open question.
      if (asking.size === 0) spin();
    }),
  );
};

const sources: View = (event$) => {
  const cited = new Set<string>();
  return event$.pipe(
    ofType('turn_end', 'done', 'error'),
    tap((event) => {
      if (event.type === 'turn_end')
        return event.message.content.flatMap(sourcesOf).forEach((source) => cited.add(source));
      if (cited.size > 0) note('Sources:');
      [...cited].forEach((source, at) => note(`[${at + 1}] ${source}`));
      cited.clear();
    }),
  );
};

function sourcesOf(block: ContentBlock): string[] {
  const citations = block.type === 'text' ? (block.citations ?? []) : [];
  return citations.map(({ title, document_title, url, source, document_index }) => {
    const names = [title ?? document_title, url ?? source].filter((name) => typeof name === 'string');
    return names.join(' ') || `Document ${Number(document_index ?? 0) + 1}`;
  });
}

const usage: View = (event$) => {
  let [askedAt, replyAt, writingMs] = [0, 0, 0];
  let firstTokenMs: number | undefined;
  return event$.pipe(
    tap((event) => {
      const now = performance.now();
      if (event.type === 'turn_start' && event.turn === 1) [askedAt, writingMs, firstTokenMs] = [now, 0, undefined];
      if (event.type === 'message_start') replyAt = now;
      if (event.type === 'content_block_delta') firstTokenMs ??= now - askedAt;
      if (event.type === 'turn_end') writingMs += now - replyAt;
      if (event.type === 'done') note(describeUsage(event.usage, firstTokenMs, writingMs));
    }),
  );
};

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
