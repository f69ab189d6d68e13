// The entry of dist/claude-rx.cjs, and the one place that knows how the second file is loaded.
import { dirname, join } from 'node:path';
import type * as Extras from './extras.js';
import { causeOf, wrongUse } from './failure.js';
import { readFlags, type Flags } from './flags.js';
import { run } from './run.js';
import { supervise } from './supervise.js';

const SECOND_FILE = 'claude-rx-extras.cjs';
const EXTRA_FLAGS = ['mcp', 'each', 'batch', 'out', 'jobs'] as const;

function main(args: string[]): void {
  const flags = readFlags(args);
  const extra = flags.help || flags.version ? undefined : EXTRA_FLAGS.find((name) => flags[name]);
  if (extra) loadExtras(extra).main(flags);
  else supervise(() => run(flags), flags.json);
}

function loadExtras(flag: keyof Flags): typeof Extras {
  const path = join(dirname(__filename), SECOND_FILE);
  let extras: typeof Extras;
  try {
    extras = process.getBuiltinModule('node:module').createRequire(__filename)(path) as typeof Extras;
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND';
    throw wrongUse(`--${flag} needs ${path}, which ${missing ? 'is missing' : `does not load: ${causeOf(error)}`}.`);
  }
  if (extras.version !== VERSION) throw wrongUse(`${path} is not of version ${VERSION}. Copy both files again.`);
  return extras;
}

const args = process.argv.slice(2);
try {
  main(args);
} catch (error) {
  supervise(() => Promise.reject(error as Error), args.includes('--json'));
}
