import { createReadStream } from 'node:fs';
import { wrongUse } from '../failure.js';
import { MAX_REQUEST_BYTES, toText } from '../files.js';

/** One line of a file, without its line feed. */
export interface Line {
  /** From 1. */
  readonly number: number;
  readonly bytes: Buffer;
  /** Whether a line feed follows it. Only the last line can lack one. */
  readonly ended: boolean;
}

/** The lines of a file, read as they are asked for. `readline` would also cut at U+2028, which JSON leaves unescaped. */
export async function* fileLines(path: string): AsyncGenerator<Line> {
  let number = 1;
  let pieces: Buffer[] = [];
  let size = 0;
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    let from = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', from)) {
      yield { number: number++, bytes: Buffer.concat([...pieces, chunk.subarray(from, end)]), ended: true };
      [pieces, size, from] = [[], 0, end + 1];
    }
    pieces.push(chunk.subarray(from));
    size += chunk.length - from;
    if (size > MAX_REQUEST_BYTES) throw wrongUse(`Line ${number} of ${path} is over the limit of 128 MB.`);
  }
  if (size > 0) yield { number, bytes: Buffer.concat(pieces), ended: false };
}

/** The lines of a UTF-8 file, whatever ends them. A line in another encoding is an error that names it. */
export async function* textLines(path: string): AsyncGenerator<string> {
  for await (const { number, bytes } of fileLines(path)) {
    yield* toText(bytes, `Line ${number} of ${path}`).replace(/\r$/, '').split('\r');
  }
}
