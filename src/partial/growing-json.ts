import { Tokenizer, TokenType } from '@streamparser/json';

/** An array or an object that is not closed yet. An object's members are its keys and values in turn. */
interface Container {
  readonly isArray: boolean;
  readonly members: unknown[];
}

/**
 * A snapshot copies the open containers. For a very wide container, a snapshot after every fragment would take
 * quadratic time. So each character that arrives earns credit for copying this many members, and snapshots are skipped
 * until there is enough credit.
 */
const COPIES_PER_CHARACTER = 8;

/** Leaves numbers as text. Its base class parses an unfinished one again after each fragment, which is quadratic. */
class LazyTokenizer extends Tokenizer {
  protected override parseNumber(digits: string): number {
    return digits as unknown as number;
  }
}

/**
 * Returns a function that reads one JSON text fragment by fragment, in linear time. Each call returns a snapshot of the
 * value so far, or `undefined` if there is none to show. Snapshots share their finished values, and no snapshot is ever
 * changed.
 */
export function growingJson(): (fragment: string) => unknown {
  const root: unknown[] = [];
  const open: Container[] = [];
  let unfinishedText: unknown;
  let snapshotCost = 0;
  let credit = 0;
  let broken = false;

  const add = (value: unknown): void => {
    (open.at(-1)?.members ?? root).push(value);
    snapshotCost++;
  };

  const tokenizer = new LazyTokenizer({ emitPartialTokens: true });
  tokenizer.onError = () => (broken = true);
  tokenizer.onToken = ({ token, value, partial }) => {
    // Half a number would be a wrong number, so only strings are shown before they are complete.
    unfinishedText = partial && token === TokenType.STRING ? value : undefined;
    if (partial || token === TokenType.COMMA || token === TokenType.COLON) return;
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) {
      open.push({ isArray: token === TokenType.LEFT_BRACKET, members: [] });
      snapshotCost++;
    } else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) {
      const closed = open.pop();
      if (!closed) return;
      snapshotCost -= closed.members.length + 1;
      add(toValue(closed));
    } else add(token === TokenType.NUMBER ? Number(value) : value);
  };

  return (fragment) => {
    if (!broken) tokenizer.write(fragment);
    credit += fragment.length * COPIES_PER_CHARACTER;
    if (broken || !fragment || credit < snapshotCost) return undefined;
    credit = 0;
    return root[0] ?? open.reduceRight((inner, container) => toValue(container, inner), unfinishedText);
  };
}

function toValue({ isArray, members }: Container, unfinished?: unknown): unknown {
  const all = members.concat(unfinished === undefined ? [] : [unfinished]);
  if (isArray) return all;
  return Object.fromEntries(Array.from({ length: all.length >> 1 }, (_, at) => [String(all[2 * at]), all[2 * at + 1]]));
}
