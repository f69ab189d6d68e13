import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { parseFile } from '../files.js';

const ROLES = ['floor', 'sdk', 'limit'] as const;

/** `floor` and `sdk` are the baselines of the ratios. A `limit` is no client: it is timed, and never ranked. */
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
  readonly toolchain: readonly string[];
  readonly build?: string;
}

/** The contenders in a folder, or those of them named in `only`. Throws one line for a broken `meta.env`. */
export function loadContenders(root: string, only?: readonly string[]): Contender[] {
  const ids = existsSync(root) ? readdirSync(root).filter((id) => existsSync(join(root, id, 'meta.env'))) : [];
  if (ids.length === 0) throw new Error(`${root} holds no contenders: each is a folder with a meta.env`);
  const unknown = only?.find((id) => !ids.includes(id));
  if (unknown !== undefined) throw new Error(`no contender "${unknown}" in ${root}, which has ${ids.join(', ')}`);
  return ids
    .filter((id) => only?.includes(id) ?? true)
    .map((id) => ({ id, dir: resolve(root, id), ...parseFile(join(root, id, 'meta.env'), parseMeta) }));
}

function parseMeta(text: string): Omit<Contender, 'id' | 'dir'> {
  // Line by line, because Node 20 lets a stray line or an empty value swallow the line after it.
  const lines = text.split(/[\r\n]+/).map((line) => line.trim());
  const settings = lines.filter((line) => line !== '' && !line.startsWith('#'));
  const stray = settings.find((line) => !/^(export )?\w+\s*=/.test(line));
  if (stray) throw new Error(`expected NAME=value, not: ${stray}`);
  const meta = Object.assign({}, ...settings.map((line) => parseEnv(line))) as NodeJS.Dict<string>;

  const words = (name: string): string[] => meta[name]?.match(/\S+/g) ?? [];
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
    runtime: words('RUNTIME'),
    toolchain: words('TOOLCHAIN'),
    build: meta.BUILD,
  };
}
