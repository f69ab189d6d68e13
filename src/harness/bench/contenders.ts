import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parseFile } from '../files.js';

const SERIES_KEYS = ['NAME', 'KIND', 'ARTIFACT', 'RUNTIME', 'RUNTIME_DIRS', 'SOURCE', 'TOOLCHAIN_CMD'] as const;
const KEYS = [...SERIES_KEYS, 'ROLE', 'TOOLCHAIN', 'BUILD'] as const;
type Key = (typeof KEYS)[number];

const SETTING = /^(?:export\s+)?(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'#].*?))?(?:\s+#.*)?$/;

const ROLES = ['floor', 'sdk', 'limit'] as const;

/** `floor` and `sdk` are the baselines of the ratios. A `limit` is not a client: it is timed, but not ranked. */
export type Role = (typeof ROLES)[number];

/** A folder with a `meta.env`, which docs/harness.md describes. Paths are relative to `dir`. */
export interface Contender {
  readonly id: string;
  readonly dir: string;
  readonly name: string;
  readonly kind: string;
  readonly role?: Role;
  readonly artifact: readonly string[];
  readonly source: readonly string[];
  readonly runtime: readonly string[];
  readonly runtimeDirs: readonly string[];
  readonly toolchain: readonly string[];
  readonly build?: string;
}

/** The contenders in `root`, filtered by `only`, or `root` itself if it is one. Throws for a broken `meta.env`. */
export function loadContenders(root: string, only?: readonly string[]): Contender[] {
  const ids = existsSync(root) ? readdirSync(root).filter((id) => existsSync(join(root, id, 'meta.env'))) : [];
  if (ids.length === 0 && existsSync(join(root, 'meta.env'))) {
    const dir = realpathSync(root);
    return loadContenders(dirname(dir), [basename(dir)]);
  }
  if (ids.length === 0) throw new Error(`${root} holds no contenders: each is a folder with a meta.env`);
  const unknown = only?.find((id) => !ids.includes(id));
  if (unknown !== undefined) throw new Error(`no contender "${unknown}" in ${root}, which has ${ids.join(', ')}`);
  return ids
    .filter((id) => only?.includes(id) ?? true)
    .map((id) => ({ id, dir: realpathSync(join(root, id)), ...parseFile(join(root, id, 'meta.env'), parseMeta) }));
}

function parseMeta(text: string): Omit<Contender, 'id' | 'dir'> {
  const meta = parseSettings(text);
  const words = (key: Key): string[] => meta[key]?.match(/\S+/g) ?? [];
  const programs = (key: Key): string[] => {
    const requirements = meta[key]?.replace(/\s*>=\s*/g, '>=').match(/\S+/g) ?? [];
    const wrong = requirements.find((word) => !/^[^<>=,]+(>=\d+(\.\d+)*)?$/.test(word));
    if (wrong) throw new Error(`${key} takes programs such as node or node>=22, not ${wrong}`);
    return requirements;
  };
  const artifact = words('ARTIFACT');
  const role = ROLES.find((known) => known === meta.ROLE);
  if (!meta.NAME) throw new Error('NAME is missing');
  if (artifact.length === 0) throw new Error('ARTIFACT is missing');
  if (meta.ROLE && !role) throw new Error(`ROLE must be one of ${ROLES.join(', ')}`);
  return {
    name: meta.NAME,
    kind: meta.KIND ?? '',
    role,
    artifact,
    source: meta.SOURCE ? words('SOURCE') : artifact.slice(0, 1),
    runtime: programs('RUNTIME'),
    runtimeDirs: words('RUNTIME_DIRS'),
    toolchain: programs('TOOLCHAIN'),
    build: meta.BUILD,
  };
}

// util.parseEnv silently cuts C# to C, ends a value at an escaped quote, and drops a line whose quote is left open.
function parseSettings(text: string): Partial<Record<Key, string>> {
  const settings: Partial<Record<Key, string>> = {};
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  for (const [at, line] of lines.entries()) {
    if (line === '' || line.startsWith('#')) continue;
    const [, name, doubleQuoted, singleQuoted, bare] = SETTING.exec(line) ?? [];
    if (!name) throw new Error(`line ${at + 1}: expected KEY=value or KEY="value", not: ${line}`);
    const key = KEYS.find((known) => known === name);
    if (!key) throw new Error(`line ${at + 1}: ${name} is not one of ${KEYS.join(', ')}`);
    settings[key] = doubleQuoted?.replace(/\\(["\\$`])/g, '$1') ?? singleQuoted ?? bare ?? '';
  }
  return settings;
}
