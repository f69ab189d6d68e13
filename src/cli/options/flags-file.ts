import { dirname, resolve } from 'node:path';
import { wrongUse } from '../failure.js';
import { expandHome, readText } from '../files.js';
import { suggestFlag } from './misuse.js';
import { allFlags, CONFLICTS, type FlagName, type Values } from './table.js';

/** A `#` is ordinary in the values of these, so only one after a closing quote starts a comment. */
const FREE_TEXT: readonly FlagName[] = ['system', 'header', 'option'];

/** `given` on top of the files that its `--flags` name. A later file overrides an earlier one. */
export async function withFlagFiles(given: Values): Promise<Values> {
  let values: Values = {};
  for (const path of given.flags ?? []) {
    for (const [at, line] of (await readText(path)).split(/[\r\n]/).entries()) {
      if (!/^\s*(#|$)/.test(line)) values = override(values, readLine(line.trim(), path, at + 1));
    }
  }
  return override(values, given);
}

/** A repeatable flag adds to those before it. Any other replaces its namesake and its rivals. */
function override(earlier: Values, later: Values): Values {
  const isOusted = (name: FlagName): boolean =>
    CONFLICTS.some((group) => group.includes(name) && group.some((rival) => rival !== name && rival in later));
  const kept = Object.entries(earlier).filter(([name]) => !isOusted(name as FlagName));
  const added = Object.entries(later).map(([name, value]) => {
    const before = earlier[name as FlagName];
    return [name, Array.isArray(before) ? before.concat(value as string[]) : value] as const;
  });
  return Object.fromEntries([...kept, ...added]);
}

function readLine(line: string, path: string, number: number): Values {
  const refuse = (why: string): Error => wrongUse(`${path}, line ${number}: ${why}`);
  const [, typed, rest = ''] = /^(--?[^\s=]+)(?:\s*=)?\s*(.*)$/s.exec(line) ?? [];
  if (!typed) throw refuse('A line holds one flag, such as --model ID, or a # comment.');
  const flag = allFlags().find(({ name, short }) => typed === `--${name}` || (short && typed === `-${short}`));
  if (!flag) throw refuse(`Unknown option '${typed}'. ${suggestFlag(typed) ?? 'See claude-rx --help.'}`);
  const { name, type, multiple } = flag;
  if (name === 'flags') throw refuse('A file of flags cannot name another. Repeat --flags on the command line.');

  const isFreeText = FREE_TEXT.includes(name);
  const quoted = /^(["'])((?:(?!\1).)*)\1(\s+#.*)?$/s.exec(rest)?.[2];
  const value = quoted ?? (isFreeText ? rest : rest.replace(/(^|\s)#.*/s, '').trimEnd());
  if (quoted === undefined && !isFreeText && /(^|\s)--?[a-z]/i.test(value))
    throw refuse('Give each flag its own line.');
  if (type === 'boolean' && value) throw refuse(`--${name} takes no value.`);
  if (type === 'boolean') return { [name]: true };
  if (!value && quoted === undefined) throw refuse(`--${name} needs a value.`);
  const resolved = flag.value === 'FILE' ? resolve(dirname(path), expandHome(value)) : value;
  return { [name]: multiple ? [resolved] : resolved };
}
