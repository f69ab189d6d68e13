// The entry of build/claude-rx, which holds both parts of the program.
import { wrongUse } from './failure.js';
import { start } from './start.js';
import { supervise } from './supervise.js';

// Bun takes options of its own from the environment, and one of them reads a file that could redirect the key.
if (process.execArgv.length === 0) start(() => import('./extras.js'));
else supervise(() => Promise.reject(wrongUse('BUN_OPTIONS is set. Run claude-rx without it.')));
