import { readdirSync } from 'node:fs';
import type { CompleterResult } from 'node:readline';
import { expandHome } from '../files.js';
import { harmless } from '../screen.js';
import { COMMANDS } from './commands.js';

/** What Tab can make of `line`: the name of a command, or the path that it takes. Anywhere else it is a tab. */
export function complete(line: string): CompleterResult {
  const [, name, path] = /^(\/\w*)(?: +(.*))?$/.exec(line) ?? [];
  if (name === undefined) return [['\t'], ''];
  if (path !== undefined) return COMMANDS.get(name)?.takes === 'FILE' ? completePath(path) : [[], line];
  const spelled = [...COMMANDS].map(([known, { takes }]) => (takes ? `${known} ` : known));
  return [spelled.filter((known) => known.startsWith(name)), name];
}

function completePath(path: string): CompleterResult {
  const folder = path.slice(0, path.lastIndexOf('/') + 1);
  const start = path.slice(folder.length);
  try {
    const entries = readdirSync(expandHome(folder) || '.', { withFileTypes: true });
    const names = entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
    const isOffered = (name: string): boolean => name.startsWith(start) && (start !== '' || !name.startsWith('.'));
    return [names.filter((name) => isOffered(name) && harmless(name) === name && !name.includes('\n')), start];
  } catch {
    return [[], start];
  }
}
