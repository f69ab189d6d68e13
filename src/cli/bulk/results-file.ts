import { appendFileSync, chmodSync, existsSync, fsyncSync, openSync, realpathSync, renameSync, rmSync } from 'node:fs';
import { createWriteStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { ClaudeError } from '../../node.js';
import { causeOf, wrongUse } from '../failure.js';
import { claim, scratchPath } from '../history/claim.js';
import { fileLines } from './file-lines.js';
import { formatLine, isTorn, parseLine, RESULTS_VERSION, type Outcome } from './results-format.js';
import type { RowIndex } from './rows.js';

/** What RESULTS must belong to. */
export interface Owner {
  /** The digest of the prompt. */
  readonly prompt: string;
  readonly rows: RowIndex;
}

/** RESULTS as it was found. */
export interface Found {
  /** Its path, with links resolved. */
  readonly file: string;
  /** The digests of the rows that have their answer. */
  readonly answered: ReadonlySet<string>;
  /** The numbers of the lines that hold no answer: errors, a blank, what a crash tore. */
  readonly obsolete: ReadonlySet<number>;
  readonly endsCleanly: boolean;
}

/** RESULTS, open for more. */
export interface Results {
  /** Appends the line of a row. Once this returns, killing the process cannot lose it. */
  readonly add: (row: string, outcome: Outcome) => void;
  /** Once this returns, a power cut cannot lose what was added. */
  readonly flush: () => void;
}

/** Reads RESULTS, which need not exist, and claims it unless it is `readOnly`. One of another job is an error. */
export async function findResults(path: string, owner: Owner, readOnly?: boolean): Promise<Found> {
  try {
    const file = existsSync(path) ? realpathSync(path) : path;
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is not a regular file');
    if (!readOnly) await claim(file);
    return { file, ...(await survey(path, owner)) };
  } catch (error) {
    throw error instanceof ClaudeError ? error : wrongUse(`Cannot use ${path} for results: ${causeOf(error)}.`);
  }
}

/** Leaves only the answers in RESULTS, so that no row ever has two lines, and opens it. */
export async function openResults(found: Found, { prompt, rows }: Owner): Promise<Results> {
  const fail = (error: unknown): never => {
    throw new ClaudeError('unknown', `Cannot write ${found.file}: ${causeOf(error)}.`);
  };
  const guarded = <T>(write: () => T): T => {
    try {
      return write();
    } catch (error) {
      return fail(error);
    }
  };
  if (found.obsolete.size > 0 || !found.endsCleanly) await keepAnswers(found).catch(fail);
  const descriptor = guarded(() => openSync(found.file, 'a'));
  return {
    add: (row, outcome) =>
      guarded(() => appendFileSync(descriptor, formatLine(rows.get(row)!, outcome, { prompt, row }))),
    flush: () => guarded(() => fsyncSync(descriptor)),
  };
}

async function survey(path: string, owner: Owner): Promise<Omit<Found, 'file'>> {
  const answered = new Set<string>();
  const obsolete = new Set<number>();
  let endsCleanly = true;
  for await (const { number, bytes, ended } of existsSync(path) ? fileLines(path) : []) {
    const refuse = (why: string): ClaudeError => wrongUse(`${path} ${why}. It is left as it is: give another --out.`);
    const text = bytes.toString().trim();
    const line = parseLine(text);
    endsCleanly = ended;
    if (!line && text && (ended || !isTorn(text))) throw refuse(`is not a results file of ours (line ${number})`);
    if (line && line.version > RESULTS_VERSION) throw refuse('was written by a newer claude-rx');
    if (!line?.isAnswer) {
      obsolete.add(number);
      continue;
    }
    const row = `the row ${JSON.stringify(line.id)} (line ${number})`;
    if (line.prompt !== owner.prompt) throw refuse('belongs to another prompt, model, schema or attachment');
    if (!owner.rows.has(line.row)) throw refuse(`belongs to other rows: ${row} has changed or is gone`);
    if (answered.has(line.row)) throw refuse(`has a second answer for ${row}`);
    answered.add(line.row);
  }
  return { answered, obsolete, endsCleanly };
}

async function keepAnswers({ file, obsolete }: Found): Promise<void> {
  async function* answers(): AsyncGenerator<string> {
    for await (const { number, bytes } of fileLines(file)) if (!obsolete.has(number)) yield `${bytes.toString()}\n`;
  }
  const temporary = scratchPath(file, 'tmp');
  try {
    await pipeline(answers, createWriteStream(temporary, { mode: 0o600, flush: true }));
    chmodSync(temporary, statSync(file).mode);
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}
