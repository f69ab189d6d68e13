import type { OperatorFunction } from 'rxjs';
import { limitError } from '../protocol/errors.js';
import { stage } from '../flow/stage.js';

/** The default size limit of one event, and so of one line. */
export const MAX_EVENT_SIZE = 32 * 2 ** 20;

/**
 * Decodes UTF-8 and emits each line without its LF, CRLF or CR, wherever the chunks are cut. Drops a leading BOM and
 * an unfinished last line. Errors with the kind `limit` once a line is longer than `maxEventSize` characters.
 */
export function lines({ maxEventSize = MAX_EVENT_SIZE } = {}): OperatorFunction<Uint8Array, string> {
  return stage((output) => {
    const decoder = new TextDecoder();
    let unfinished = '';
    let endedInCr = false;
    const next = (chunk: Uint8Array): void => {
      const text = decoder.decode(chunk, { stream: true });
      if (!text) return;
      // Search only the new text, so that the time for a very long line stays linear in its length.
      const fresh = endedInCr && text[0] === '\n' ? text.slice(1) : text;
      const pieces = fresh.split(fresh.includes('\r') ? /\r\n?|\n/ : '\n');
      endedInCr = text.endsWith('\r');
      pieces[0] = unfinished + pieces[0];
      const tooLong = pieces.some(({ length }) => length > maxEventSize);
      if (tooLong) throw limitError('An event', 'maxEventSize', maxEventSize);
      unfinished = pieces.pop()!;
      for (const line of pieces) output.next(line);
    };
    return { next };
  });
}
