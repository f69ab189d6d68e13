import { existsSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { ClaudeError } from '../../node.js';
import { causeOf, wrongUse } from '../failure.js';
import { claim, scratchPath } from './claim.js';
import { formatHistory, parseHistory, type Saved } from './format.js';

/** An open history file. */
export interface HistoryFile {
  /** The conversation so far, if there is one. */
  readonly saved?: Saved;
  /** Replaces the file's contents at once, or throws. */
  readonly save: (conversation: Saved) => void;
}

/** Reads the history at `path`, which need not exist yet, and claims it for this run unless it is `readOnly`. */
export async function openHistory(path: string, readOnly?: boolean): Promise<HistoryFile> {
  let file: string;
  let known: Buffer;
  try {
    // Renaming over a link would replace the link, and over a device the device.
    file = existsSync(path) ? realpathSync(path) : path;
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is not a regular file');
    if (!readOnly) await claim(file);
    known = contentsOf(file);
  } catch (error) {
    throw error instanceof ClaudeError ? error : wrongUse(`Cannot use ${path} as a history: ${causeOf(error)}.`);
  }

  const save = (conversation: Saved): void => {
    const bytes = Buffer.from(formatHistory(conversation));
    const temporary = scratchPath(file, 'tmp');
    try {
      writeFileSync(temporary, bytes, { mode: 0o600, flush: true });
      // The claim binds neither an editor nor a run in another container.
      if (!contentsOf(file).equals(known)) {
        const copy = `${file}.conflict-${Date.now()}`;
        renameSync(temporary, copy);
        throw new Error(`something else changed it, so this conversation is in ${copy}`);
      }
      renameSync(temporary, file);
      known = bytes;
    } catch (error) {
      rmSync(temporary, { force: true });
      throw new ClaudeError('unknown', `Cannot save ${path}: ${causeOf(error)}.`);
    }
  };

  return { saved: parseHistory(known, path), save };
}

function contentsOf(file: string): Buffer {
  return existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
}
