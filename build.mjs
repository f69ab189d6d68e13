// `node build.mjs` builds everything; `node build.mjs programs` skips the library.
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const { resolve } = createRequire(import.meta.url);
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

// The client is copied around alone, so it carries the notices of what is bundled into it.
const notices = ['undici/LICENSE', 'tslib/CopyrightNotice.txt', 'LICENSE']
  .map((file) => readFileSync(file === 'LICENSE' ? file : `node_modules/${file}`, 'utf8').replace(/\/\*+|\*+\//g, ''))
  .concat(
    'Includes RxJS, Copyright (c) 2015-2018 Google, Inc., Netflix, Inc., Microsoft Corp. and contributors,\nunder the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0',
  );

const program = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  banner: { js: '#!/usr/bin/env node' },
};

await build({ ...program, entryPoints: ['src/harness/main.ts'], outfile: 'dist/claude-rx-harness.cjs' });

await build({
  ...program,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/claude-rx.cjs',
  minify: true,
  define: { VERSION: JSON.stringify(version) },
  footer: { js: `/*\n${notices.join('\n')}\n*/` },
  // Only the ES-module build of rxjs can be shaken down to the operators in use.
  alias: { rxjs: './node_modules/rxjs/dist/esm/index.js' },
  // undici loads its whole fetch for a FormData body, and ours is always a string.
  external: ['../web/fetch/body.js'],
});

if (process.argv[2] !== 'programs') {
  const tsc = (...flags) =>
    execFileSync(process.execPath, [resolve('typescript/bin/tsc'), '-p', 'tsconfig.library.json', ...flags], {
      stdio: 'inherit',
    });
  for (const folder of ['dist/esm', 'dist/cjs']) rmSync(folder, { recursive: true, force: true });
  tsc();
  tsc('--module', 'commonjs', '--moduleResolution', 'bundler', '--outDir', 'dist/cjs', '--noCheck');
  writeFileSync('dist/cjs/package.json', '{ "type": "commonjs", "sideEffects": false }\n');
}
