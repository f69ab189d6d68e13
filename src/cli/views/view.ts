import { distinctUntilChanged, filter, map, merge, skipWhile, type Observable } from 'rxjs';
import { text } from '../../conversation/operators.js';
import type { ClaudeEvent } from '../../node.js';

/** Reads the shared events of one run for itself, and writes its share of the output. */
export type View = (event$: Observable<ClaudeEvent>) => Observable<unknown>;

/** A piece of text, or `undefined` for the end of a passage. */
export type Piece = string | undefined;

/** The pieces of text, and `undefined` for each end that follows some. */
export function passages(piece$: Observable<string>, end$: Observable<unknown>): Observable<Piece> {
  return merge(piece$, end$.pipe(map(() => undefined))).pipe(
    distinctUntilChanged((before, now) => before === undefined && now === undefined),
    skipWhile((piece) => piece === undefined),
  );
}

/** The text of a run. A passage ends with a reply and at a tool, but not where a citation splits a sentence. */
export function answerPieces(event$: Observable<ClaudeEvent>): Observable<Piece> {
  const isEnd = (event: ClaudeEvent): boolean =>
    event.type === 'turn_end' || event.type === 'done' || event.type === 'error' || startsToolBlock(event);
  return passages(event$.pipe(text()), event$.pipe(filter(isEnd)));
}

/** Whether an event opens a call of any tool, or the result of a server's tool. */
export function startsToolBlock(event: ClaudeEvent): boolean {
  return event.type === 'content_block_start' && /tool_(use|result)$/.test(event.content_block.type);
}

/** A time in milliseconds, for a reader. */
export const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
