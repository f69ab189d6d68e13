import {
  existsSync,
  lstatSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ClaudeError } from '../../node.js';
import { causeOf, wrongUse } from '../failure.js';
import { writeBackup, type PendingBackups } from './backup.js';
import { claim, scratchPath } from './claim.js';
import { formatHistory, parseHistory, type Saved } from './format.js';

/** An open history file. */
export interface HistoryFile {
  /** The conversation so far, if there is one. */
  readonly saved?: Saved;
  /** Writes the pending backups beside the file, and then replaces its contents at once. Throws if either fails. */
  readonly save: (conversation: Saved, backups: PendingBackups) => void;
}

/** Reads the history at `path`, which need not exist yet, and claims it for this run unless it is `readOnly`. */
export async function openHistory(path: string, readOnly?: boolean): Promise<HistoryFile> {
  let file: string;
  let known: Buffer;
  try {
    // Renaming over a link would replace the link, and over a device the device.
    file = followLinks(path);
    if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is not a regular file');
    if (!readOnly) await claim(file);
    known = contentsOf(file);
  } catch (error) {
    throw error instanceof ClaudeError ? error : wrongUse(`Cannot use ${path} as a history: ${causeOf(error)}.`);
  }

  const save: HistoryFile['save'] = (conversation, backups) => {
    const bytes = Buffer.from(formatHistory(conversation));
    try {
      backups.flush((original) => writeBackup(file, original));
      // The claim binds neither an editor nor a run in another container.
      const target = (): string => (contentsOf(file).equals(known) ? file : `${file}.conflict-${Date.now()}`);
      const written = replaceFile(file, bytes, target);
      if (written !== file) throw new Error(`something else changed it, so this conversation is in ${written}`);
      known = bytes;
    } catch (error) {
      throw new ClaudeError('unknown', `Cannot save ${path}: ${causeOf(error)}.`);
    }
  };

  return { saved: parseHistory(known, path), save };
}

/** Writes a private file whole or not at all. At the last moment `target` may choose another path, which is returned. */
export function replaceFile(file: string, bytes: Buffer, target = () => file): string {
  const temporary = scratchPath(file, 'tmp');
  try {
    writeFileSync(temporary, bytes, { mode: 0o600, flush: true });
    const path = target();
    renameSync(temporary, path);
    return path;
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

/** The file that `path` leads to, even if that does not exist yet. A loop of links is an error. */
function followLinks(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  if (!lstatSync(path, { throwIfNoEntry: false })) return path;
  return followLinks(resolve(realpathSync(dirname(path)), readlinkSync(path)));
}

function contentsOf(file: string): Buffer {
  return existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
}
