// The conversations that runs on a terminal leave for --continue: a history file each, so that no two runs share one.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { causeOf, wrongUse } from '../failure.js';
import { note } from '../screen.js';
import { writeBackup, type PendingBackups } from './backup.js';
import { replaceFile } from './file.js';
import { formatHistory, parseHistory, type Saved } from './format.js';

/** One file of the store. */
export interface Entry {
  readonly path: string;
  readonly size: number;
  readonly savedAt: number;
}

const MOST_FILES = 100;
const MOST_BYTES = 100_000_000;
/** The name of a conversation, or of the temporary file that a killed run left of one. */
const OURS = /^\d+-\d+\.json(\.claude-rx-\d+\.tmp)?$/;

/** The conversation that was saved last. With none, throws an error that says so. */
export function readLast(): { saved?: Saved; entry: Entry } {
  let last: { entry: Entry; bytes: Buffer } | undefined;
  try {
    const entry = entries(storePath('conversations')).find(({ path }) => path.endsWith('.json'));
    last = entry && { entry, bytes: readFileSync(entry.path) };
  } catch (error) {
    throw wrongUse(`Cannot read the last conversation: ${causeOf(error)}.`);
  }
  if (!last) throw wrongUse('There is no conversation to continue. Only a run whose output is a terminal saves one.');
  return { saved: parseHistory(last.bytes, last.entry.path), entry: last.entry };
}

/**
 * Starts a file for one conversation, which takes the place of the one that it `continues`.
 * Returns the function that saves it, after its pending backups. That never throws: the first failure is a warning.
 */
export function startEntry(continues?: Entry): (conversation: Saved, backups: PendingBackups) => void {
  const name = `${Date.now()}-${process.pid}.json`;
  let warned = false;
  return (conversation, backups) => {
    try {
      // In a folder of their own, backups are neither continued by -c nor pruned.
      backups.flush((original) => writeBackup(join(ensureFolder('backups'), name), original));
      const folder = ensureFolder('conversations');
      replaceFile(join(folder, name), Buffer.from(formatHistory(conversation)));
      prune(folder, continues);
    } catch (error) {
      if (!warned)
        note(`claude-rx: Cannot save this conversation in ~/.claude-rx: ${causeOf(error)}. --no-save skips it.`);
      warned = true;
    }
  };
}

type Folder = 'conversations' | 'backups';

function storePath(folder: Folder): string {
  const home = process.getBuiltinModule('node:os').homedir();
  if (!isAbsolute(home)) throw new Error('there is no home folder');
  return join(home, '.claude-rx', folder);
}

function ensureFolder(name: Folder): string {
  const folder = storePath(name);
  for (const path of [dirname(folder), folder]) if (!existsSync(path)) makeFolder(path);
  return folder;
}

function makeFolder(path: string): void {
  try {
    mkdirSync(path, 0o700);
  } catch (error) {
    // Another run may have made it meanwhile.
    if (!existsSync(path)) throw error;
  }
}

/** Newest first. */
function entries(folder: string): Entry[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => OURS.test(name)) : [];
  const found = names.flatMap((name) => {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? { path, size: stats.size, savedAt: stats.mtimeMs } : [];
  });
  return found.sort((one, other) => other.savedAt - one.savedAt);
}

function prune(folder: string, continued?: Entry): void {
  let [files, bytes] = [0, 0];
  for (const { path, size, savedAt } of entries(folder)) {
    // If it was saved again since, another terminal has gone on with it.
    const isSuperseded = path === continued?.path && savedAt === continued.savedAt;
    const fits = files === 0 || (files < MOST_FILES && bytes + size <= MOST_BYTES);
    if (isSuperseded || !fits) rmSync(path, { force: true });
    else [files, bytes] = [files + 1, bytes + size];
  }
}
