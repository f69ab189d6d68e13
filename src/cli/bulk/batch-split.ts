import { randomBytes } from 'node:crypto';
import type { BatchRequest } from './batch-api.js';
import type { Job } from './job.js';
import type { Row } from './rows.js';

/** A batch that has not been sent. */
export interface Draft {
  readonly tag: string;
  readonly requests: BatchRequest[];
}

/** The API's caps on one batch. */
const CAPS = { requests: 100_000, bytes: 256_000_000 };
const ENVELOPE_BYTES = '{"requests":[]}'.length;

/** The rows as batches that keep to the caps. Only one is in memory at a time. */
export async function* split(
  rows: AsyncIterable<Row>,
  job: Pick<Job, 'requestFor'>,
  caps = CAPS,
): AsyncGenerator<Draft> {
  let draft = emptyDraft();
  let bytes = ENVELOPE_BYTES;
  for await (const row of rows) {
    const params = job.requestFor(row);
    const size = Buffer.byteLength(JSON.stringify({ custom_id: customId(draft.tag, row.digest), params })) + 1;
    const isFull = draft.requests.length === caps.requests || bytes + size > caps.bytes;
    if (isFull && draft.requests.length > 0) {
      yield draft;
      [draft, bytes] = [emptyDraft(), ENVELOPE_BYTES];
    }
    draft.requests.push({ custom_id: customId(draft.tag, row.digest), params });
    bytes += size;
  }
  if (draft.requests.length > 0) yield draft;
}

/** The digest of the row that a `custom_id` stands for, if it is one of the batch with this tag. */
export function rowOf(customId: string, tag: string): string | undefined {
  return customId.startsWith(`${tag}-`) ? customId.slice(tag.length + 1) : undefined;
}

/** A row's own id may hold any character, and a `custom_id` may not. */
function customId(tag: string, digest: string): string {
  return `${tag}-${digest}`;
}

function emptyDraft(): Draft {
  return { tag: randomBytes(6).toString('hex'), requests: [] };
}
