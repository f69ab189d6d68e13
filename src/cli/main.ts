import { ClaudeError } from '../node.js';
import { causeOf, EXIT, outcomeOf } from './failure.js';
import { HELP, readFlags } from './flags.js';
import { run } from './run.js';
import { drained, note, print } from './screen.js';

/** Filled in by the build. */
declare const VERSION: string;

const args = process.argv.slice(2);
let leaving = false;

async function main(): Promise<number> {
  const flags = readFlags(args);
  if (!flags.help && !flags.version) return run(flags);
  print(flags.help ? HELP : `${VERSION}\n`);
  return EXIT.complete;
}

/** Exits by force once the output is out, because a tool's module may hold the process open. */
function leave(code: number): void {
  leaving = true;
  void drained().then(() => process.exit(code));
}

function fail(thrown: unknown): void {
  if (leaving) return;
  const error = thrown instanceof ClaudeError ? thrown : new ClaudeError('unknown', causeOf(thrown));
  const event = { type: 'error', error: error.toJSON() } as const;
  const { code, line } = outcomeOf(event);
  if (args.includes('--json')) print(`${JSON.stringify(event)}\n`);
  note(`claude-rx: ${line}`);
  leave(code);
}

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` that has seen enough is no failure.
  if (error.code === 'EPIPE') process.exit(EXIT.complete);
  note(`claude-rx: Cannot write the answer: ${causeOf(error)}.`);
  process.exit(EXIT.failed);
});
process.on('uncaughtException', fail);
process.on('beforeExit', () => fail(new Error('A tool never answered, and nothing is left to wait for.')));
main().then(leave, fail);
