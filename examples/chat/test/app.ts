import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/** The running example. */
export interface App {
  readonly url: string;
  /** Its working folder, where notes are saved. */
  readonly folder: string;
  stop(): Promise<void>;
}

/** Starts what `npm start` does, on a free port. It inherits no variable, so it can never get a real key. */
export async function startApp(variables: { ANTHROPIC_API_KEY: string; ANTHROPIC_BASE_URL: string }): Promise<App> {
  const folder = await mkdtemp(join(tmpdir(), 'claude-rx-chat-'));
  const child = spawn(process.execPath, [fileURLToPath(new URL('../start.js', import.meta.url))], {
    cwd: folder,
    env: { ...variables, PORT: '0' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const closed = once(child, 'close');
  const stop = async (): Promise<void> => {
    child.kill();
    await closed;
    await rm(folder, { recursive: true, force: true });
  };

  for await (const line of createInterface(child.stdout)) {
    if (line.startsWith('Open ')) return { url: line.slice('Open '.length), folder, stop };
  }
  await stop();
  throw new Error('The app ended before it listened');
}
