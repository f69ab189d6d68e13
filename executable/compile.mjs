// Usage: node executable/compile.mjs SOURCE TARGET, after `node scripts/build.mjs programs`.
// Compiles a client to machine code. docs/executable.md has the reason for each flag.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const FLAGS = [
  '--compile',
  '--aot',
  '--aot-allow-code-from-disk',
  '--compile-autoload-package-json',
  '--no-compile-autoload-dotenv',
  '--no-compile-autoload-bunfig',
  '--no-compile-function-source',
  '--trim',
];

const [source, target] = process.argv.slice(2);
const near = (path) => fileURLToPath(new URL(path, import.meta.url));

function compile(outfile, ...flags) {
  execFileSync(near('node_modules/.bin/bun'), ['build', ...FLAGS, ...flags, source, '--outfile', outfile], {
    stdio: 'pipe',
  });
}

/** Has `recorder` make one tool round trip against a replay, and write which code it entered. */
function record(recorder, order) {
  const args = [
    near('../dist/claude-rx-harness.cjs'),
    'replay',
    near('../fixtures/london'),
    '--speed=0',
    '--',
    recorder,
  ];
  // With the builder's own home folder, their default.flags would apply to this run.
  const env = { BUN_AOT_ORDER_OUT: order, HOME: scratch, USERPROFILE: scratch };
  execFileSync(process.execPath, args, { input: 'What time is it?', env, stdio: 'pipe' });
}

const scratch = mkdtempSync(join(tmpdir(), 'claude-rx-'));
try {
  const [recorder, order] = [join(scratch, 'recorder'), join(scratch, 'order')];
  compile(recorder, '--aot-record-order');
  record(recorder, order);
  compile(target, '--aot-order', order);
} finally {
  rmSync(scratch, { recursive: true });
}
