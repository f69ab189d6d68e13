import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { librariesOf } from '../toolchain.js';
import type { Contender } from './contenders.js';

/** The size of a contender. */
export interface Sizes {
  /** Lines that are not blank and do not start with a comment marker. */
  readonly sourceLines: number;
  readonly artifactBytes: number;
  /** The runtime's programs, shared libraries and folders. Absent if `ldd` or one of the folders is missing. */
  readonly runtimeBytes?: number;
}

// The Smallest Client series counts lines by this one rule in every language.
const NOT_CODE = /^\s*(\/\/|#|--|\/\*|\*|$)/;

/** Sizes a built contender. `runtime` holds the paths of its runtime's programs, and is empty for a native one. */
export function sizesOf({ dir, source, artifact, runtimeDirs }: Contender, runtime: readonly string[]): Sizes {
  const linked = runtime.length > 0 ? runtime : [resolve(dir, artifact[0] ?? '')];
  const libraries = linked.map(librariesOf);
  const lines = filesOf(dir, source).flatMap((file) => readFileSync(file, 'utf8').split(/\r\n?|\n/));
  const isKnown =
    libraries.every((list) => list !== undefined) && runtimeDirs.every((path) => existsSync(resolve(dir, path)));
  return {
    sourceLines: lines.filter((line) => !NOT_CODE.test(line)).length,
    artifactBytes: bytesOf(filesOf(dir, artifact)),
    runtimeBytes: isKnown ? bytesOf([...runtime, ...libraries.flat(), ...filesOf(dir, runtimeDirs)]) : undefined,
  };
}

function filesOf(dir: string, paths: readonly string[]): string[] {
  const excluded = paths
    .filter((path) => path.startsWith('!'))
    .map((path) => resolve(realpathSync(dir), path.slice(1)));
  const walk = (path: string): string[] => {
    if (excluded.includes(path)) return [];
    const entry = lstatSync(path);
    if (entry.isDirectory()) return readdirSync(path).flatMap((name) => walk(join(path, name)));
    return entry.isFile() ? [path] : [];
  };
  const included = paths.filter((path) => !path.startsWith('!'));
  return [...new Set(included.flatMap((path) => walk(realpathSync(resolve(dir, path)))))];
}

function bytesOf(files: readonly string[]): number {
  const distinct = new Set(files.map((file) => realpathSync(file)));
  return [...distinct].reduce((sum, file) => sum + statSync(file).size, 0);
}
