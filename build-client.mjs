// Builds dist/claude-rx.cjs and its second file.
import { mkdirSync, writeFileSync } from 'node:fs';
import { bundle, bundlePacked } from './bundle.mjs';

mkdirSync('dist', { recursive: true });
writeFileSync('dist/claude-rx.cjs', `#!/usr/bin/env node\n${await bundlePacked('src/cli/main.ts')}`, { mode: 0o755 });
writeFileSync('dist/claude-rx-extras.cjs', await bundle('src/cli/extras.ts'));
