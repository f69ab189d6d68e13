import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { reasonOf } from './terminal.js';

/** Reads a UTF-8 file, with or without a BOM, and parses it. Any failure is thrown with the file's name. */
export function parseFile<T>(path: string, parse: (text: string) => T): T {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    throw new Error(`${path}: ${reasonOf(error)}`, { cause: error });
  }
}

/** The path of a folder in the package's fixtures/. This code runs from dist/, which is next to it. */
export function fixturesFolder(name: string): string {
  return join(__dirname, '../fixtures', name);
}

let scratchRoot: string | undefined;

/** Makes an empty folder that is removed when the harness exits. */
export function scratchFolder(): string {
  if (scratchRoot === undefined) {
    const root = (scratchRoot = mkdtempSync(join(tmpdir(), 'claude-rx-harness-')));
    process.once('exit', () => rmSync(root, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratchRoot, 'dir-'));
}
