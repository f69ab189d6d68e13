import { closeSync, fchmodSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { scratchPath } from './history/claim.js';

/** How a file is replaced. */
export interface WriteOptions {
  /** The permissions, or `'umask'` for those of any new file. By default only the user can read the file. */
  readonly mode?: number | 'umask';
  /** Chooses the path to replace, once the data is on the disk. By default it is the file itself. */
  readonly target?: () => string;
}

/** New contents for a file, which take its place whole or not at all, even if the process is killed. */
interface Replacement {
  readonly write: (data: string | Uint8Array) => void;
  /** Puts what was written in the file's place, and returns the path. */
  readonly commit: () => string;
  /** Removes what is left. Call it in every case. */
  readonly close: () => void;
}

/** Writes a file whole or not at all. Returns the path that was written. */
export function writeAtomically(file: string, data: string | Uint8Array, options?: WriteOptions): string {
  const replacement = startReplacement(file, options);
  try {
    replacement.write(data);
    return replacement.commit();
  } finally {
    replacement.close();
  }
}

/** `writeAtomically` for contents that are too large to hold in memory. */
export async function streamAtomically(
  file: string,
  chunks: AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>,
  options?: WriteOptions,
): Promise<string> {
  const replacement = startReplacement(file, options);
  try {
    for await (const chunk of chunks) replacement.write(chunk);
    return replacement.commit();
  } finally {
    replacement.close();
  }
}

function startReplacement(file: string, { mode = 0o600, target = () => file }: WriteOptions = {}): Replacement {
  const temporary = scratchPath(file, 'tmp');
  const descriptor = openSync(temporary, 'w', mode === 'umask' ? 0o666 : 0o600);
  return {
    write: (data) => writeFileSync(descriptor, typeof data === 'string' ? Buffer.from(data) : data),
    commit: () => {
      if (mode !== 'umask' && mode !== 0o600) fchmodSync(descriptor, mode);
      fsyncSync(descriptor);
      const path = target();
      renameSync(temporary, path);
      return path;
    },
    close: () => {
      closeSync(descriptor);
      rmSync(temporary, { force: true });
    },
  };
}
