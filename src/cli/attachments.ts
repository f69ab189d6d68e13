import { basename } from 'node:path';
import type { InputBlock } from '../node.js';
import { wrongUse } from './failure.js';
import { MAX_REQUEST_BYTES, readFile, toText } from './files.js';

const MAX_IMAGE_BASE64 = 10 * 2 ** 20;

/** A file is known by how it starts, because the API refuses an image whose declared type is not its real one. */
const SIGNATURES = Object.entries({
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8[79]a/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'application/pdf': /^%PDF-/,
});

/** A block for each file. One that is missing, too large or of another type is an error that names it. */
export async function readAttachments(paths: readonly string[]): Promise<InputBlock[]> {
  const blocks: InputBlock[] = [];
  let total = 0;
  for (const path of paths) {
    const block = toBlock(await readFile(path), path);
    total += Buffer.byteLength(block.source.data);
    if (total > MAX_REQUEST_BYTES) throw wrongUse(`With ${path}, the request is over the limit of 128 MB.`);
    blocks.push(block);
  }
  return blocks;
}

function toBlock(bytes: Buffer, path: string): InputBlock & { source: Record<'type' | 'media_type' | 'data', string> } {
  const title = basename(path);
  const [mediaType] = SIGNATURES.find(([, signature]) => signature.test(bytes.toString('latin1', 0, 12))) ?? [];
  if (!mediaType) {
    if (/\.(png|jpe?g|gif|webp|pdf)$/i.test(path))
      throw wrongUse(`${path} is not the image or PDF that its name says.`);
    const data = toText(bytes, path, 'a PNG, JPEG, GIF, WebP, PDF or UTF-8 text file');
    if (!data.trim()) throw wrongUse(`${path} is empty.`);
    return { type: 'document', title, source: { type: 'text', media_type: 'text/plain', data } };
  }
  const source = { type: 'base64', media_type: mediaType, data: bytes.toString('base64') };
  if (mediaType === 'application/pdf') return { type: 'document', title, source };
  if (source.data.length > MAX_IMAGE_BASE64) throw wrongUse(`${path} is over the limit for an image, 7.5 MB.`);
  return { type: 'image', source };
}
