// Styles Markdown as it streams. Text waits only while it may still turn out to be markup, and no word is ever dropped.
import { filter, map, pipe, scan, tap, type OperatorFunction } from 'rxjs';
import { harmless, printStyled } from '../screen.js';
import { closes, opening, type Fence } from './fence.js';
import { answerPieces, type Piece, type View } from './view.js';

/** Where the styling stands. */
interface Pen {
  /** The end of the line so far, whose meaning is not clear yet. */
  readonly held: string;
  /** The style of the line. Absent until its start is clear. */
  readonly style?: Style;
  /** The character before `held`. */
  readonly before: string;
  readonly fence?: Fence;
  /** What the last piece has settled. */
  readonly output: string;
}

/** Parameters of the terminal's sequence for a style. */
type Style = readonly number[];
const [BOLD, DIM, ITALIC, UNDERLINE, CYAN] = [1, 2, 3, 4, 36];

/** Markup that is longer than this is shown as it was written, so that text never waits for long. */
const MOST_HELD = 200;
const FRESH: Pen = { held: '', before: '', output: '' };

const MAY_BECOME_BLOCK = /^ *(#{1,6}|[-*+>]|\d{1,9}[.)]?|([-*+] +|\d{1,9}[.)] +)?(`{0,2}|~{1,2}|(```|~~~).*))$/s;
/** A `#` that is indented further is a comment in code. */
const MARKER = /^( {0,3}(?=#)| {0,40}(?=[-*+>]))(#{1,6}|[-*+>]) /;
const MAY_CLOSE_FENCE = /^ *(`+|~+)?\s*$/;
const SPAN = /^(?:(`+)(?!`)(.+?)(?<!`)\1(?!`)|(\*{1,3})(?![\s*])((?:`[^`]*`|[^`])+?)(?<![\s*])\3(?![\w*]))/s;
/** A star inside a word or a path, as in 2*3 or in a glob, opens nothing. */
const OPENS_AFTER = /^[^\w/\\*.]?$/;

/** The answer on a terminal. */
export const styledAnswer: View = (event$) => answerPieces(event$).pipe(styleMarkdown(), tap(printStyled));

/** The text with a terminal's styles, harmless otherwise. Each value ends its own styles, so it can be the last. */
export function styleMarkdown(): OperatorFunction<Piece, string> {
  return pipe(
    scan(feed, FRESH),
    map(({ output }) => output),
    filter(Boolean),
  );
}

function feed(pen: Pen, piece: Piece): Pen {
  const lines = harmless(piece ?? '\n').split('\n');
  const fed = lines.reduce((last, text, at) => write(last, text, at < lines.length - 1), { ...pen, output: '' });
  return piece === undefined ? { ...FRESH, output: fed.output } : fed;
}

/** Adds `text` to the line, and with `ends` finishes that. */
function write(pen: Pen, text: string, ends: boolean): Pen {
  const fed = { ...pen, held: pen.held + text };
  const started = pen.style ? fed : startLine(fed, ends);
  const settled = started.style ? settle(started, started.style, ends) : started;
  return ends ? { ...FRESH, fence: settled.fence, output: `${settled.output}\n` } : settled;
}

function startLine(pen: Pen, ends: boolean): Pen {
  const { held, fence, output } = pen;
  const isShort = held.length <= MOST_HELD;
  if (!ends && isShort && (fence ? MAY_CLOSE_FENCE : MAY_BECOME_BLOCK).test(held)) return pen;
  const opened = isShort && !fence ? opening(held) : undefined;
  if (opened || (fence && isShort && closes(fence, held))) {
    return { ...FRESH, fence: opened, output: output + paint(held, [DIM]) };
  }
  const [marker = '', indent = '', sign = ''] = (!fence && MARKER.exec(held)) || [];
  const rest = { ...pen, held: held.slice(marker.length) };
  if (!sign) return { ...pen, style: fence ? [CYAN] : [] };
  if (sign.startsWith('#'))
    return { ...rest, style: sign.length > 2 ? [BOLD] : [BOLD, UNDERLINE], output: output + indent };
  return {
    ...rest,
    style: [],
    output: output + indent + (sign === '>' ? paint('│ ', [DIM]) : sign === '+' ? '+ ' : '• '),
  };
}

/** Paints what is held, up to the first mark that may yet be closed. */
function settle(pen: Pen, style: Style, ends: boolean): Pen {
  if (pen.fence) return { ...pen, held: '', output: pen.output + paint(pen.held, style) };
  let { held, before, output } = pen;
  while (held) {
    const ahead = held.slice(0, MOST_HELD + 1);
    const mayOpen = held.startsWith('`') || (/^\*{1,3}(?![\s*])/.test(ahead) && OPENS_AFTER.test(before));
    const span = mayOpen ? SPAN.exec(ahead) : null;
    // The character after a closing mark decides whether it is one.
    const isClosed = span && span[0].length < ahead.length + (ends && ahead === held ? 1 : 0);
    if (!isClosed && mayOpen && !ends && held.length <= MOST_HELD) break;
    const taken = isClosed ? span[0] : /^(`+|\*+|[^`*]+)/.exec(held)![0];
    output += isClosed ? paintSpan(span, style) : paint(taken, style);
    before = taken.at(-1)!;
    held = held.slice(taken.length);
  }
  return { ...pen, held, before, output };
}

function paintSpan([, , code, stars = '', inner = '']: RegExpExecArray, style: Style): string {
  if (code) return paint(code, [...style, CYAN]);
  const emphasis = [[ITALIC], [BOLD], [BOLD, ITALIC]][stars.length - 1]!;
  return settle({ ...FRESH, held: inner }, [...style, ...emphasis], true).output;
}

function paint(text: string, style: Style): string {
  return text && style.length > 0 ? `\x1b[${style.join(';')}m${text}\x1b[0m` : text;
}
