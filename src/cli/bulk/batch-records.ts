// A batch that is under way has a record, `RESULTS.batch-TAG.json`. It is a stored format.
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { ClaudeError } from '../../node.js';
import { isObject, isString, tryParse } from '../../protocol/json.js';
import { causeOf, wrongUse } from '../failure.js';
import { scratchPath } from '../history/claim.js';
import type { Owner } from './results-file.js';

/** A batch whose results are not in RESULTS yet. */
export interface BatchRecord {
  /** The API's id. A record without one stands for a create whose outcome is unknown. */
  readonly id?: string;
  /** Random, and the start of each `custom_id`, so that the batch can be known by its results. */
  readonly tag: string;
  readonly sentAt: string;
  /** The digest of the prompt. */
  readonly prompt: string;
  /** The digests of its rows. */
  readonly rows: readonly string[];
}

const FORMAT = 'claude-rx-batch';
const RECORD_VERSION = 1;

/** Where the record of a batch is kept, beside the results `file`. */
export function recordPath(file: string, { tag }: Pick<BatchRecord, 'tag'>): string {
  return `${file}.batch-${tag}.json`;
}

/** The records beside `file`, oldest first. One of another job is an error. */
export function readRecords(file: string, owner: Owner): BatchRecord[] {
  return readdirSync(dirname(file))
    .map((name) => /^(.*)\.batch-(\w+)\.json$/s.exec(name) ?? [])
    .flatMap(([, results, tag]) => (tag && results === basename(file) ? [readRecord(file, tag, owner)] : []))
    .sort((one, other) => Date.parse(one.sentAt) - Date.parse(other.sentAt));
}

/** Writes a record at once and through to the disk. */
export function saveRecord(file: string, { id, ...record }: BatchRecord): void {
  const temporary = scratchPath(file, 'tmp');
  const json = JSON.stringify({ format: FORMAT, version: RECORD_VERSION, id, ...record });
  try {
    writeFileSync(temporary, `${json}\n`, { flush: true });
    renameSync(temporary, recordPath(file, record));
  } catch (error) {
    rmSync(temporary, { force: true });
    throw new ClaudeError('unknown', `Cannot record the batch ${id ?? 'to be sent'}: ${causeOf(error)}.`);
  }
}

/** Forgets a batch. Its rows that have no answer can then be sent again. */
export function dropRecord(file: string, record: BatchRecord): void {
  rmSync(recordPath(file, record), { force: true });
}

function readRecord(file: string, tag: string, owner: Owner): BatchRecord {
  const path = recordPath(file, { tag });
  const stored = tryParse(readFileSync(path, 'utf8'));
  const { format, version, id, sentAt, prompt, rows } = isObject(stored) ? stored : ({} as Record<string, unknown>);
  if (format === FORMAT && version !== RECORD_VERSION) throw wrongUse(`${path} was written by a newer claude-rx.`);
  if (format !== FORMAT || !isString(sentAt) || !Array.isArray(rows) || !(id === undefined || isString(id))) {
    throw wrongUse(`${path} is not the record of a batch.`);
  }
  if (prompt !== owner.prompt || !(rows as string[]).every((row) => owner.rows.has(row))) {
    throw wrongUse(`${file} waits for a batch of another prompt or other rows (${path}). Give another --out.`);
  }
  return { id, tag, sentAt, prompt, rows: rows as string[] };
}
