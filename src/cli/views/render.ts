import { buffer, filter, map, mergeMap, tap } from 'rxjs';
import { ofType } from '../../conversation/operators.js';
import type { ContentBlock } from '../../node.js';
import { isObject, isString } from '../../protocol/json.js';
import type { Flags } from '../flags.js';
import { aside, clip, endLine, isTerminal, note, print } from '../screen.js';
import { warmUpClock } from '../tuning.js';
import { answerPieces, passages, type View } from './view.js';

/** The views that the flags ask for. The answer of `--schema` or `--extract` is not among them: see final.ts. */
export async function chooseViews(flags: Flags): Promise<View[]> {
  const views = [
    flags.json ? json : !flags.schema && !flags.extract && (await chooseAnswer(flags)),
    flags.thinking && thinking,
    mends,
    isTerminal('stderr') && (await import('./activity.js')).activity,
    !flags.json && sources,
    flags.usage && (await import('./usage.js')).usage(flags),
    !flags['no-tools'] && warmUpClock,
  ];
  return views.filter((view) => typeof view === 'function');
}

async function chooseAnswer(flags: Flags): Promise<View> {
  const styled = isTerminal('stdout') && !flags['no-markdown'] && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return styled ? (await import('./markdown.js')).styledAnswer : answer;
}

const json: View = (event$) => event$.pipe(tap((event) => print(`${JSON.stringify(event)}\n`)));

const answer: View = (event$) => answerPieces(event$).pipe(tap((piece) => print(piece ?? '\n')));

const thinking: View = (event$) => {
  const thought$ = event$.pipe(
    ofType('content_block_delta'),
    map(({ delta }) => (delta.type === 'thinking_delta' && isString(delta.thinking) ? delta.thinking : '')),
    filter(Boolean),
  );
  return passages(thought$, event$.pipe(ofType('content_block_stop'))).pipe(
    tap((piece) => (piece ? aside(piece) : endLine())),
  );
};

const mends: View = (event$) =>
  event$.pipe(
    ofType('mend'),
    tap(({ description }) => note(`claude-rx: ${clip(description, 1000)}.`)),
  );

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
  const citations: unknown[] = block.type === 'text' && Array.isArray(block.citations) ? block.citations : [];
  return citations.filter(isObject).map(({ title, document_title, url, source, document_index: index }) => {
    const names = [title ?? document_title, url ?? source].filter(isString);
    return names.join(' ') || `Document ${typeof index === 'number' ? index + 1 : 1}`;
  });
}
