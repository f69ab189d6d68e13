// Asks the built CLI one question against the synthetic replay. It needs no key and no network.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const QUESTION = 'What time is it in London right now?';
const CLIENT = [process.execPath, 'dist/claude-rx.cjs'];

// An empty home folder keeps the user's default.flags out of the demo, and the demo out of their saved conversations.
const home = mkdtempSync(join(tmpdir(), 'claude-rx-'));
const { status } = spawnSync(
  process.execPath,
  ['dist/claude-rx-harness.cjs', 'replay', 'fixtures/london', '--', ...CLIENT],
  { input: QUESTION, stdio: ['pipe', 'inherit', 'inherit'], env: { ...process.env, HOME: home, USERPROFILE: home } },
);
rmSync(home, { recursive: true });
process.exitCode = status ?? 1;
