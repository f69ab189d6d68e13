// `node build.mjs` builds everything; `node build.mjs programs` skips the library.
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

await build({
  entryPoints: ['src/harness/main.ts'],
  outfile: 'dist/claude-rx-harness.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  banner: { js: '#!/usr/bin/env node' },
});

await import('./build-client.mjs');

if (process.argv[2] !== 'programs') {
  const compiler = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const tsc = (...flags) =>
    execFileSync(process.execPath, [compiler, '-p', 'tsconfig.library.json', ...flags], { stdio: 'inherit' });
  for (const folder of ['dist/esm', 'dist/cjs']) rmSync(folder, { recursive: true, force: true });
  tsc();
  tsc('--module', 'commonjs', '--moduleResolution', 'bundler', '--outDir', 'dist/cjs', '--noCheck');
  writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');
}
