import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { causeOf, wrongUse } from './failure.js';

/** The most that the API takes in one request. */
export const MAX_REQUEST_BYTES = 128_000_000;

/** All the bytes of a stream, or an error that names it. */
export function readAll(source: Readable, name: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    source
      .on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_REQUEST_BYTES) source.destroy(new Error('it is over the limit of 128 MB'));
      })
      .on('error', (error) => reject(wrongUse(`Cannot read ${name}: ${causeOf(error)}.`)))
      .on('end', () => resolve(Buffer.concat(chunks)));
  });
}

/** All the bytes of a file, which may be a pipe. */
export function readFile(path: string): Promise<Buffer> {
  return readAll(createReadStream(path), path);
}

/** UTF-8 as text, the same with or without a BOM, CRLF and last newlines. Anything else is an error that says so. */
export function toText(bytes: Uint8Array, name: string, expected = 'UTF-8 text'): string {
  const refusal = `${name} is not ${expected}. If it is text, save it as UTF-8.`;
  let text: string;
  try {
    text = new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n');
  } catch {
    throw wrongUse(refusal);
  }
  // UTF-16 without a BOM is valid UTF-8, with a NUL in every other place.
  if (/\0.\0/s.test(text)) throw wrongUse(refusal);
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}

/** The object that a JSON text spells, or an error that names its source. */
export function toObject(json: string, name: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch (error) {
    throw wrongUse(`${name} is not valid JSON: ${causeOf(error)}`);
  }
  if (typeof value === 'object' && value && !Array.isArray(value)) return value as Record<string, unknown>;
  throw wrongUse(`${name} does not hold a JSON object.`);
}
