// Puts a mark such as [1] into the answer after each block that cites a source.
import { map, merge, mergeMap, scan, type Observable } from 'rxjs';
import { ofType } from '../../conversation/operators.js';
import type { ClaudeEvent } from '../../node.js';
import { sourcesIn, type Piece } from './view.js';

/** The numbers of the sources that the text before it cites, as in ` [1][2]`. */
export interface CitationMark {
  readonly mark: string;
}

interface Citations {
  /** The number of each source so far, by its description. */
  readonly numbers: ReadonlyMap<string, number>;
  /** The numbers that the current block cites. */
  readonly cited: readonly number[];
  /** The white space at the end of a block that cites. The mark goes before it, and so stays on the line of the text. */
  readonly trailing: string;
  readonly pieces: readonly (Piece | CitationMark)[];
}

const NO_CITATIONS: Citations = { numbers: new Map(), cited: [], trailing: '', pieces: [] };

/** The pieces, with a mark after each block that cites sources. They are numbered as in the list after the answer. */
export function withCitationMarks(
  event$: Observable<ClaudeEvent>,
  piece$: Observable<Piece>,
): Observable<Piece | CitationMark> {
  type Change = (citations: Citations) => Citations;
  return merge(
    event$.pipe(mergeMap(sourcesIn)).pipe(
      map(
        (source): Change =>
          (last) =>
            cite(last, source),
      ),
    ),
    piece$.pipe(
      map(
        (piece): Change =>
          (last) =>
            piece === undefined ? endBlock(last, [piece]) : addText(last, piece),
      ),
    ),
    event$.pipe(ofType('content_block_stop')).pipe(map((): Change => (last) => endBlock(last, []))),
  ).pipe(
    scan((last, change) => change({ ...last, pieces: [] }), NO_CITATIONS),
    mergeMap(({ pieces }) => pieces),
  );
}

function cite(citations: Citations, source: string): Citations {
  const known = citations.numbers;
  const numbers = known.has(source) ? known : new Map(known).set(source, known.size + 1);
  return { ...citations, numbers, cited: [...new Set(citations.cited).add(numbers.get(source)!)] };
}

function addText(citations: Citations, text: string): Citations {
  const { cited, trailing } = citations;
  const words = cited.length > 0 ? text.trimEnd() : text;
  if (!words) return { ...citations, trailing: trailing + text };
  return { ...citations, trailing: text.slice(words.length), pieces: [trailing + words] };
}

function endBlock({ numbers, cited, trailing }: Citations, after: readonly Piece[]): Citations {
  const marks = cited.length > 0 ? [{ mark: ` ${cited.map((number) => `[${number}]`).join('')}` }] : [];
  return { ...NO_CITATIONS, numbers, pieces: [...marks, ...(trailing ? [trailing] : []), ...after] };
}
