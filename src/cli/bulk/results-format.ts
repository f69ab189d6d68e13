// RESULTS is a stored format. What goes into a digest is part of it: a change there needs a new version.
import { createHash } from 'node:crypto';
import type { ErrorJson, Usage } from '../../node.js';
import { isObject, isString, tryParse } from '../../protocol/json.js';

/** What names a row. */
export type Id = string | number;

/** What came of asking about a row. */
export type Outcome =
  | { readonly text: string; readonly value?: unknown; readonly usage: Usage }
  | { readonly error: Omit<ErrorJson, 'partial'>; readonly partial?: string; readonly usage?: Usage };

/** What ties a line to its job. Each line has one, so that the file needs no header that a reader must skip. */
export interface Stamp {
  readonly version: number;
  readonly prompt: string;
  readonly row: string;
}

/** A line of RESULTS, as far as a later run cares. */
export interface StoredLine extends Stamp {
  readonly id: unknown;
  readonly isAnswer: boolean;
}

/** All that makes an answer the answer to this question. Limits and tools may change between runs. */
export interface Question {
  readonly model: string;
  readonly system: unknown;
  /** The contents of each. */
  readonly attachments: readonly unknown[];
  readonly prompt: string;
  readonly schema: unknown;
}

/** The version that this release writes, and the newest that it reads. */
export const RESULTS_VERSION = 1;

/** Stands for what is asked about every row. */
export function promptDigest({ model, system, attachments, prompt, schema }: Question): string {
  return digest([model, system, attachments, prompt, schema], 16);
}

/** Stands for one row. */
export function rowDigest(id: Id, json: string): string {
  return digest([String(id), json], 24);
}

/** One line of RESULTS, with its line feed. */
export function formatLine(id: Id, outcome: Outcome, { prompt, row }: Omit<Stamp, 'version'>): string {
  return `${JSON.stringify({ id, ...outcome, claude_rx: { version: RESULTS_VERSION, prompt, row } })}\n`;
}

/** What a line says, or `undefined` if it is not ours. Of a newer version, only that number can be relied on. */
export function parseLine(text: string): StoredLine | undefined {
  const line = tryParse(text);
  if (!isObject(line) || !isObject(line.claude_rx) || !Number.isInteger(line.claude_rx.version)) return undefined;
  const stamp = line.claude_rx as unknown as Stamp;
  const isAnswer = isString(line.text);
  if (!isAnswer && !line.error && stamp.version <= RESULTS_VERSION) return undefined;
  return { ...stamp, id: line.id, isAnswer };
}

/** Whether `text` is what a crash can leave of one of our lines. */
export function isTorn(text: string): boolean {
  const start = '{"id":';
  return start.startsWith(text.slice(0, start.length)) && tryParse(text) === undefined;
}

function digest(parts: unknown[], length: number): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, length);
}
