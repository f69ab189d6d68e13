import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/** The first program on PATH that meets a requirement such as `go` or `node>=22`. A path is resolved from `cwd`. */
export function findProgram(requirement: string, cwd = '.'): string | undefined {
  const [name = '', least] = requirement.split('>=');
  return (name.includes('/') ? [cwd] : (process.env.PATH ?? '').split(delimiter))
    .map((dir) => resolve(dir, name))
    .find((path) => isProgram(path) && (!least || versionOf(path).localeCompare(least, 'en', { numeric: true }) >= 0));
}

/** The first version number that a program prints for `--version`, or an empty string. */
export function versionOf(path: string): string {
  return /\d+(\.\d+)+/.exec(outputOf(path, '--version'))?.[0] ?? '';
}

/** The shared libraries that a program loads, or `undefined` on a system without `ldd`. */
export function librariesOf(path: string): string[] | undefined {
  const ldd = findProgram('ldd');
  return ldd === undefined ? undefined : (outputOf(ldd, path).match(/\/.*(?= \(0x)/g) ?? []);
}

/** The path of GNU time, which reports the peak memory of any program. */
export function findGnuTime(): string | undefined {
  return ['gtime', 'time']
    .map((name) => findProgram(name))
    .find((path) => path && /GNU/.test(outputOf(path, '--version')));
}

function outputOf(path: string, argument: string): string {
  return spawnSync(path, [argument], { encoding: 'utf8', timeout: 10_000 }).stdout ?? '';
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
