import { lstatSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Contender } from './contenders.js';
import { librariesOf } from './toolchain.js';

/** How much there is of a contender. */
export interface Sizes {
  /** Lines that are not blank. */
  readonly sourceLines: number;
  readonly artifactBytes: number;
  /** The runtime's programs and the shared libraries that they load. Unknown without `ldd`. */
  readonly runtimeBytes?: number;
}

/** Sizes a built contender. `runtime` holds the paths of its runtime's programs, and is empty for a native one. */
export function sizesOf({ dir, source, artifact }: Contender, runtime: readonly string[]): Sizes {
  const linked = runtime.length > 0 ? runtime : [resolve(dir, artifact[0] ?? '')];
  const libraries = linked.map(librariesOf);
  const lines = filesOf(dir, source).flatMap((file) => readFileSync(file, 'utf8').split('\n'));
  return {
    sourceLines: lines.filter((line) => line.trim() !== '').length,
    artifactBytes: bytesOf(filesOf(dir, artifact)),
    runtimeBytes: libraries.every((list) => list !== undefined)
      ? bytesOf([...runtime, ...libraries.flat()])
      : undefined,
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
