import { readFileSync } from 'node:fs';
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

/** A folder of the package's fixtures, which it ships beside dist/, where this code runs. */
export function fixturesFolder(name: string): string {
  return join(__dirname, '../fixtures', name);
}
