// `node build.mjs` builds everything; `node build.mjs programs` skips the library.
import { build } from 'esbuild';

const program = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  banner: { js: '#!/usr/bin/env node' },
};

await build({ ...program, entryPoints: ['src/harness/main.ts'], outfile: 'dist/claude-rx-harness.cjs' });
