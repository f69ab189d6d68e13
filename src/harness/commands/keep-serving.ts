import { spawn, spawnSync } from 'node:child_process';
import { clientVariables, inheritedVariables } from '../environment.js';
import { exitCodeFor } from '../run.js';
import type { Server } from '../serve.js';
import { say } from '../terminal.js';

/**
 * Keeps a server open while `client` runs against it, and gives the client's exit code.
 * With no client, prints the URL and serves until SIGINT or SIGTERM.
 */
export async function keepServing(
  server: Server,
  client: string[],
  variables: NodeJS.ProcessEnv = {},
): Promise<number> {
  const [program, ...args] = client;
  try {
    if (program !== undefined)
      return await runInForeground(program, args, { ...variables, ...clientVariables(server.url) });
    const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
    // Exiting removes the scratch files, which the default action of SIGHUP would leave.
    process.once('SIGHUP', () => process.exit(exitCodeFor('SIGHUP')));
    say('set ANTHROPIC_BASE_URL to the URL below and ANTHROPIC_API_KEY to any placeholder; Ctrl-C stops');
    process.stdout.write(`${server.url}\n`);
    await stopped;
    return 0;
  } finally {
    await server.close();
  }
}

/** Runs a program on our own terminal and streams. A signal that should end us ends it, and then its children. */
function runInForeground(program: string, args: string[], variables: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...inheritedVariables(), ...variables } });
  // The terminal sends Ctrl-C to the client too, which may survive it and still need the server.
  process.on('SIGINT', () => undefined);
  for (const signal of ['SIGHUP', 'SIGQUIT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      // List them now: once the client has exited, nothing shows whose children they were.
      const descendants = descendantsOf(child.pid);
      child.once('exit', () => descendants.forEach(terminate));
      child.kill(signal);
    });
  }
  return new Promise((resolve, reject) => {
    child.on('error', (error) => reject(new Error(`cannot run ${program}: ${error.message}`)));
    child.on('exit', (code, signal) => resolve(signal ? exitCodeFor(signal) : (code ?? 1)));
  });
}

/** The client must share our process group to use the terminal, so we cannot signal a group. Empty without `ps`. */
function descendantsOf(pid: number | undefined): number[] {
  const table = spawnSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { encoding: 'utf8' }).stdout ?? '';
  const rows = [...table.matchAll(/(\d+) +(\d+)/g)].map(([, id, parent]) => ({
    id: Number(id),
    parent: Number(parent),
  }));
  const below = (ancestor: number | undefined): number[] =>
    rows.filter(({ id, parent }) => parent === ancestor && id !== ancestor).flatMap(({ id }) => [id, ...below(id)]);
  return below(pid);
}

function terminate(pid: number): void {
  try {
    process.kill(pid);
  } catch {
    // It has ended already.
  }
}
