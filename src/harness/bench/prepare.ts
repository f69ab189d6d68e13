import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { checkClient } from '../check/points.js';
import { scratchFolder } from '../environment.js';
import { describeExit, run, type Program } from '../run.js';
import type { Contender } from './contenders.js';
import { isInImage, locateArtifact, locateProgram } from './locate.js';
import { sizesOf, type Sizes } from './sizes.js';
import { versionOf } from '../toolchain.js';

/** A contender that is built and has passed `check`. */
export interface Entrant {
  readonly contender: Contender;
  readonly program: Program;
  /** Its interpreter and version, such as `node 20.20.2`; empty for a native program. */
  readonly runtime: string;
  readonly sizes: Sizes;
}

const BUILD_TIMEOUT_MS = 600_000;

/** What this machine lacks to run a contender, or `undefined` if nothing. */
export function lackOf(contender: Contender): string | undefined {
  const missing = [...contender.runtime, ...contender.toolchain].filter((requirement) => !locateProgram(requirement));
  if (missing.length > 0) return `needs ${missing.join(' and ')} on PATH`;
  if (contender.build || !isInImage(locateArtifact(contender))) return undefined;
  return `${contender.artifact[0]} is in its image: put a build of that name in its folder, or give it a BUILD`;
}

/** Builds, checks and sizes a contender. Rejects with the reason why it cannot be ranked. */
export async function prepare(listed: Contender): Promise<Entrant> {
  const { dir, build, role } = listed;
  if (build) {
    const builder = { command: ['sh', '-c', build], cwd: dir, env: buildVariables() };
    const outcome = await run(builder, { timeoutMs: BUILD_TIMEOUT_MS });
    if (outcome.exit !== 0) throw new Error(`its BUILD ${describeExit(outcome)}`);
  }
  const contender = locateArtifact(listed);
  const isAbsent = (path: string): boolean => !path.startsWith('!') && !existsSync(resolve(dir, path));
  const [artifact, source] = [contender.artifact.find(isAbsent), contender.source.find(isAbsent)];
  if (artifact) throw new Error(`its ARTIFACT ${artifact} does not exist: build it first`);
  if (source) throw new Error(`its SOURCE ${source} does not exist`);

  const runtime = contender.runtime.flatMap((requirement) => locateProgram(requirement) ?? []);
  const [interpreter] = runtime;
  const command = [...runtime.slice(0, 1), resolve(dir, contender.artifact[0] ?? '')];
  // Variables such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS can cost more than a whole client does.
  const program = { command, cwd: scratchFolder(), env: { PATH: process.env.PATH } };
  for (const [at, { title, result, reason }] of (role === 'limit' ? [] : await checkClient(program)).entries()) {
    if (result === 'fail') throw new Error(`point ${at + 1} (${title}): ${reason}`);
  }
  return {
    contender,
    program,
    runtime: interpreter ? `${basename(interpreter)} ${versionOf(interpreter)}`.trim() : '',
    sizes: sizesOf(contender, runtime),
  };
}

// A build may need the user's proxy to reach a registry, and never needs the key.
function buildVariables(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('ANTHROPIC_')));
}
