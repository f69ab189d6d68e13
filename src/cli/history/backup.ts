import { rmSync, writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import { causeOf } from '../failure.js';
import { note } from '../screen.js';
import { formatHistory, type Saved } from './format.js';

/**
 * Writes the history from before a mend to a new, private file, and tells the user where. The backups of `chat.json`
 * are `chat.before-mend-1.json`, `chat.before-mend-2.json` and so on. Throws if the file cannot be written.
 */
export function writeBackup(file: string, conversation: Saved): void {
  const extension = extname(file);
  const stem = file.slice(0, file.length - extension.length);
  const text = formatHistory(conversation);
  for (let number = 1; ; number++) {
    const path = `${stem}.before-mend-${number}${extension}`;
    if (createFile(path, text)) return note(`claude-rx: The history from before the mend is in ${path}`);
  }
}

/** Returns false if the name is taken. */
function createFile(path: string, text: string): boolean {
  try {
    writeFileSync(path, text, { flag: 'wx', mode: 0o600, flush: true });
    return true;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (code === 'EEXIST') return false;
    // A full disk leaves the start of the file, which would pass for a backup.
    if (syscall !== 'open') rmSync(path, { force: true });
    throw new Error(`the history from before the mend could not be written to ${path} (${causeOf(error)})`, {
      cause: error,
    });
  }
}

/** The histories from before a conversation's mends, for as long as they are in memory only. */
export class PendingBackups {
  readonly #conversations: Saved[] = [];

  add(conversation: Saved): void {
    this.#conversations.push(conversation);
  }

  /** Gives each to `write`, the oldest first. If that throws, the rest stay pending. */
  flush(write: (conversation: Saved) => void): void {
    while (this.#conversations[0]) {
      write(this.#conversations[0]);
      this.#conversations.shift();
    }
  }
}
