import { statSync } from 'node:fs';
import { ClaudeError } from '../../node.js';
import { causeOf, wrongUse } from '../failure.js';
import { toObject } from '../files.js';
import { readCsv } from './csv.js';
import { textLines } from './file-lines.js';
import { rowDigest, type Id } from './results-format.js';

/** One row of ROWS. */
export interface Row {
  readonly id: Id;
  /** Its fields as JSON, which is what the model is shown. */
  readonly json: string;
  /** Stands for the id and the fields together. */
  readonly digest: string;
  readonly line: number;
}

/** The id of each row, by its digest. */
export type RowIndex = ReadonlyMap<string, Id>;

interface Entry {
  readonly line: number;
  readonly fields: Record<string, unknown>;
  readonly json?: string;
}

/** Reads all of ROWS once. A broken row or a repeated id is an error that names its line. */
export async function indexRows(path: string): Promise<RowIndex> {
  const index = new Map<string, Id>();
  const lines = new Map<string, number>();
  for await (const { id, digest, line } of readRows(path)) {
    const first = lines.get(String(id));
    if (first) throw wrongUse(`Lines ${first} and ${line} of ${path} have the same id, ${JSON.stringify(id)}.`);
    lines.set(String(id), line);
    index.set(digest, id);
  }
  if (index.size === 0) throw wrongUse(`${path} has no rows.`);
  return index;
}

/** Reads ROWS again, as far as is asked for, and gives the rows that are `wanted`. */
export async function* rowsOf(path: string, index: RowIndex, wanted: (digest: string) => boolean): AsyncGenerator<Row> {
  for await (const row of readRows(path)) {
    if (!index.has(row.digest)) throw new ClaudeError('unknown', `Line ${row.line} of ${path} changed during the run.`);
    if (wanted(row.digest)) yield row;
  }
}

async function* readRows(path: string): AsyncGenerator<Row> {
  try {
    if (!statSync(path).isFile()) throw new Error('it is read twice, so it must be a regular file');
    const entries: AsyncIterable<Entry> = /\.[ct]sv$/i.test(path) ? readCsv(path) : readJsonl(path);
    let number = 0;
    for await (const { line, fields, json = JSON.stringify(fields) } of entries) {
      number++;
      const id = idOf(fields, `Line ${line} of ${path}`) ?? number;
      yield { id, json, line, digest: rowDigest(id, json) };
    }
  } catch (error) {
    throw error instanceof ClaudeError ? error : wrongUse(`Cannot read ${path}: ${causeOf(error)}.`);
  }
}

async function* readJsonl(path: string): AsyncGenerator<Entry> {
  let line = 0;
  for await (const untrimmed of textLines(path)) {
    const text = untrimmed.trim();
    const where = `Line ${++line} of ${path}`;
    if (!text) continue;
    if (!text.startsWith('{')) throw wrongUse(`${where} is not a JSON object. Give one a line, or CSV in a .csv file.`);
    // A number this long would be rounded on its way through `JSON.parse`.
    yield { line, fields: toObject(text, where), json: /[:,[]\s*-?\d{16}/.test(text) ? text : undefined };
  }
}

function idOf(fields: Record<string, unknown>, where: string): Id | undefined {
  const [name, other] = Object.keys(fields).filter((key) => key.toLowerCase() === 'id');
  if (name === undefined) return undefined;
  if (other) throw wrongUse(`${where} has two ids, "${name}" and "${other}".`);
  const id = fields[name];
  if (typeof id === 'string' ? id.trim() : Number.isSafeInteger(id)) return id as Id;
  if (id === null || typeof id === 'string') throw wrongUse(`${where} has an empty id.`);
  throw wrongUse(`${where} needs a string as its id, or a whole number of up to 15 digits.`);
}
