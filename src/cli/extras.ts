// The entry of dist/claude-rx-extras.cjs: the whole program again, with the parts that bring a large dependency.
import { wrongUse } from './failure.js';
import type { Flags } from './flags.js';
import { supervise } from './supervise.js';

/** The first file hands its flags only to a second file of its own version. */
export const version = VERSION;

/** Does what the flags ask, and ends the process. */
export function main(flags: Flags): void {
  supervise(() => Promise.reject(wrongUse('This build has no MCP and no bulk work.')), flags.json);
}
