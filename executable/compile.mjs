// Usage: node executable/compile.mjs SOURCE TARGET
// Compiles one file to machine code. docs/architecture.md has the reason for each flag.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const BUN = fileURLToPath(new URL('node_modules/.bin/bun', import.meta.url));
const FLAGS = [
  '--compile',
  '--aot',
  '--aot-allow-code-from-disk',
  '--compile-autoload-package-json',
  '--no-compile-autoload-dotenv',
  '--no-compile-autoload-bunfig',
  '--trim',
];

const [source, target] = process.argv.slice(2);
execFileSync(BUN, ['build', ...FLAGS, source, '--outfile', target], { stdio: 'inherit' });
