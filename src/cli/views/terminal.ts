// Writes an answer, thinking and notes to a terminal, laid out for its width.
import { identity, of, pipe, reduce, scan, tap, type OperatorFunction } from 'rxjs';
import { harmless, note, print, printStyled, spin } from '../screen.js';
import { withCitationMarks, type CitationMark } from './citations.js';
import { layOutMarkdown, type Layout } from './markdown.js';
import { answerPieces, thinkingPieces, type Piece, type View } from './view.js';
import { columnAfter, DIM, paint, RESET, usableWidth, wrap } from './wrap.js';

/** What to write for one layout, and what is on the screen then. */
export interface Update extends Omit<Layout, 'settled'> {
  readonly output: string;
  readonly startsWaiting: boolean;
}

const NO_UPDATE: Update = { output: '', preview: '', column: 0, waitsForTable: false, startsWaiting: false };
/** A preview is erased by moving the cursor up, so it must not scroll off the screen. */
const MOST_PREVIEW_ROWS = 10;

/** The answer on a terminal, with the marks of its citations. With `showsThinking`, a thought ends a passage. */
export function terminalAnswer(isStyled: boolean, showsThinking?: boolean): View {
  const asWritten = (piece: Piece | CitationMark): void =>
    print(typeof piece === 'object' ? piece.mark : (piece ?? '\n'));
  return (event$) =>
    withCitationMarks(event$, answerPieces(event$, showsThinking)).pipe(
      isStyled ? showMarkdown('stdout') : tap(asWritten),
    );
}

/** Thinking on a terminal. It is dim, so that it can be told from the answer. */
export const terminalThinking: View = (event$) => thinkingPieces(event$).pipe(showMarkdown('stderr', dim));

/** Writes Markdown to `stream`, which is a terminal. A spinner shows while a table waits for its last row. */
function showMarkdown(
  stream: 'stdout' | 'stderr',
  restyle: (output: string) => string = identity,
): OperatorFunction<Piece | CitationMark, unknown> {
  return pipe(
    toUpdates(() => usableWidth(process[stream])),
    tap(({ output, startsWaiting }) => {
      if (output) printStyled(restyle(output), stream);
      if (startsWaiting) spin();
    }),
  );
}

function dim(output: string): string {
  return output.replace(/[^\n]+/g, (row) =>
    row
      .split(RESET)
      .map((part) => paint(part, [DIM]))
      .join(''),
  );
}

/** What a terminal with rows of `width()` columns must be sent, so that it always shows all the text so far. */
export function toUpdates(width: () => number): OperatorFunction<Piece | CitationMark, Update> {
  return pipe(
    layOutMarkdown(width),
    scan((last, layout) => toUpdate(last, layout, width()), NO_UPDATE),
  );
}

/** `note` for a line that may be long. It wraps between words, and indents the later rows. */
export function noteWrapped(line: string): void {
  const text = harmless(line.replace(/[\r\n]+/g, ' '));
  for (const row of wrap([{ text, style: [] }], usableWidth(process.stderr), '', '  ')) note(row);
}

/** Shows the last `rows` of an earlier answer on stderr. */
export function showEnding(answer: string, rows: number, isStyled: boolean): void {
  const laidOut$ = of(answer, undefined).pipe(
    layOutMarkdown(() => usableWidth(process.stderr)),
    reduce((whole, { settled }) => whole + settled, ''),
  );
  (isStyled ? laidOut$ : of(harmless(answer))).subscribe((text) => {
    const all = text.trimEnd().split('\n');
    const shown = all.length > rows ? ['…', ...all.slice(-rows)] : all;
    if (text) printStyled(`${shown.join('\n')}\n`, 'stderr');
  });
}

function toUpdate(last: Update, layout: Layout, width: number): Update {
  const { column, waitsForTable } = layout;
  const preview = canErase(layout, width) ? joinStyles(layout.preview) : '';
  const wanted = joinStyles(layout.settled + preview);
  const output = continuation(last.preview, wanted) ?? erasePreview(last) + wanted;
  const startsWaiting = waitsForTable && (!last.waitsForTable || output !== '');
  return { output, preview, column, waitsForTable, startsWaiting };
}

/** Whether the way back to the start of the preview is known, which it is not once the terminal has wrapped a row. */
function canErase({ preview, column }: Layout, width: number): boolean {
  const rows = preview.split('\n');
  return rows.length <= MOST_PREVIEW_ROWS && rows.every((row, at) => columnAfter(at ? 0 : column, row) <= width);
}

function erasePreview({ preview, column }: Update): string {
  const rows = preview.split('\n');
  if (rows.length > 1) return `\x1b[${rows.length - 1}A\x1b[${column + 1}G\x1b[J`;
  const columns = columnAfter(column, preview) - column;
  return columns > 0 ? `\x1b[${columns}D\x1b[K` : '';
}

/** What is left to write of `wanted`, if it starts with what is `shown`. */
function continuation(shown: string, wanted: string): string | undefined {
  if (wanted.startsWith(shown)) return wanted.slice(shown.length);
  const open = shown.slice(0, -RESET.length);
  if (!shown.endsWith(RESET) || !wanted.startsWith(open)) return undefined;
  const sequence = open.slice(open.lastIndexOf('\x1b'));
  return sequence.slice(0, sequence.indexOf('m') + 1) + wanted.slice(open.length);
}

/** Leaves out each reset that is followed by the very style that it ends. */
function joinStyles(text: string): string {
  // eslint-disable-next-line no-control-regex -- it reads the sequences that `paint` writes
  return text.replace(/\x1b\[0m(?<=(\x1b\[[\d;]+m)[^\x1b]*\x1b\[0m)\1/g, '');
}
