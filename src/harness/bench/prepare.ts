import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { checkClient } from '../check/points.js';
import { scratchFolder } from '../environment.js';
import { describeExit, run, type Program } from '../run.js';
import type { Contender } from './contenders.js';
import { sizesOf, type Sizes } from './sizes.js';
import { findProgram, versionOf } from './toolchain.js';

/** A contender that is built and has passed `check`. */
export interface Entrant {
  readonly contender: Contender;
  readonly program: Program;
  /** Its interpreter and version, such as `node 20.20.2`; empty for a native program. */
  readonly runtime: string;
  readonly sizes: Sizes;
}

const BUILD_TIMEOUT_MS = 600_000;

/** The programs that a contender needs and PATH lacks. */
export function missingPrograms({ runtime, toolchain }: Contender): string[] {
  return [...runtime, ...toolchain].filter((requirement) => !findProgram(requirement));
}

/** Builds, checks and sizes a contender. Rejects with the reason why it cannot be ranked. */
export async function prepare(contender: Contender): Promise<Entrant> {
  const { dir, build, role } = contender;
  if (build) {
    const builder = { command: ['sh', '-c', build], cwd: dir, env: buildVariables() };
    const outcome = await run(builder, { timeoutMs: BUILD_TIMEOUT_MS });
    if (outcome.exit !== 0) throw new Error(`its BUILD ${describeExit(outcome)}`);
  }
  const isAbsent = (path: string): boolean => !path.startsWith('!') && !existsSync(resolve(dir, path));
  const [artifact, source] = [contender.artifact.find(isAbsent), contender.source.find(isAbsent)];
  if (artifact) throw new Error(`its ARTIFACT ${artifact} does not exist: build it first`);
  if (source) throw new Error(`its SOURCE ${source} does not exist`);

  const runtime = contender.runtime.flatMap((requirement) => findProgram(requirement) ?? []);
  const [interpreter] = runtime;
  const command = [...runtime.slice(0, 1), resolve(dir, contender.artifact[0] ?? '')];
  // Variables such as NODE_OPTIONS and NODE_EXTRA_CA_CERTS can cost more than a whole client does.
  const program = { command, cwd: scratchFolder(), env: { PATH: process.env.PATH } };
  const failure = role !== 'limit' && (await checkClient(program)).find(({ result }) => result === 'fail');
  if (failure) throw new Error(`point ${failure.point} (${failure.title}): ${failure.reason}`);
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
