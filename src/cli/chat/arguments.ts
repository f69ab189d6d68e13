// What is typed after a command, which no shell has seen.
import { existsSync } from 'node:fs';
import { wrongUse } from '../failure.js';
import { expandHome } from '../files.js';

const WORD = /"[^"]*"|'[^']*'|(?:\\.|\S)+/g;

/** A path as it is typed, or as a terminal writes it when a file is dropped on it: in quotes, or with backslashes. */
export function toPath(typed: string): string {
  if (!typed) throw wrongUse('Give the name of a file.');
  const literal = expandHome(unquote(typed));
  return existsSync(literal) || process.platform === 'win32' ? literal : literal.replace(/\\(.)/g, '$1');
}

/** One path, which may hold spaces, or else a list of paths whose first exists. */
export function toPaths(typed: string): string[] {
  const whole = toPath(typed);
  const parts = typed.match(WORD)!.map(toPath);
  return !existsSync(whole) && existsSync(parts[0]!) ? parts : [whole];
}

/** `text` without the quotes that enclose all of it, be they single, double or three. */
export function unquote(text: string): string {
  return /^"""(.*)"""$/s.exec(text)?.[1]!.trim() ?? /^(["'])((?:(?!\1).)*)\1$/s.exec(text)?.[2] ?? text;
}
