// Starts the server: as it is when there is a key, and otherwise as a client of the replay server.
import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

if (process.env.ANTHROPIC_API_KEY) {
  await import('./server/main.js');
} else {
  const harness = fileURLToPath(new URL('dist/claude-rx-harness.cjs', import.meta.resolve('claude-rx/package.json')));
  const fixtures = fileURLToPath(new URL('fixtures', import.meta.url));
  const server = [process.execPath, fileURLToPath(new URL('server/main.js', import.meta.url)), '--replay'];
  const replay = spawn(process.execPath, [harness, 'replay', fixtures, '--', ...server], { stdio: 'inherit' });
  for (const signal of ['SIGHUP', 'SIGTERM'] as const) process.on(signal, () => replay.kill(signal));
  replay.on('exit', (code) => (process.exitCode = code ?? 1));
}
