import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { clientVariables, inheritedVariables } from '../environment.js';
import type { Server } from '../serve.js';
import { say } from '../terminal.js';

/**
 * Keeps a server open while `client` runs against it, and gives the client's exit code.
 * With no client, prints the URL and serves until SIGINT or SIGTERM.
 */
export async function attend(server: Server, client: string[], variables: NodeJS.ProcessEnv = {}): Promise<number> {
  const [program, ...args] = client;
  try {
    if (program !== undefined) return await run(program, args, { ...variables, ...clientVariables(server.url) });
    const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
    say('set ANTHROPIC_BASE_URL to the URL below and ANTHROPIC_API_KEY to any placeholder; Ctrl-C stops');
    process.stdout.write(`${server.url}\n`);
    await stopped;
    return 0;
  } finally {
    await server.close();
  }
}

function run(program: string, args: string[], variables: NodeJS.ProcessEnv): Promise<number> {
  const child = spawn(program, args, { stdio: 'inherit', env: { ...inheritedVariables(), ...variables } });
  // The terminal sends Ctrl-C to the client too, which may outlive it and still need the server.
  process.on('SIGINT', () => undefined).on('SIGTERM', () => child.kill());
  return new Promise((resolve, reject) => {
    child.on('error', (error) => reject(new Error(`cannot run ${program}: ${error.message}`)));
    child.on('exit', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
  });
}
