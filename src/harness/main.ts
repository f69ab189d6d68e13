import { UsageError, type Command } from './commands/arguments.js';
import { bench } from './commands/bench.js';
import { check } from './commands/check.js';
import { record } from './commands/record.js';
import { replay } from './commands/replay.js';
import { reasonOf, say } from './terminal.js';

const HELP = `Usage: claude-rx-harness COMMAND

  check [--faults] -- CLIENT...
      Judge a client on the seven points, or with --faults on cut streams, errors and odd replies.

  record DIR [--port N] [-- CLIENT...]
      Pass requests on to ANTHROPIC_BASE_URL with ANTHROPIC_API_KEY, and save the replies in DIR.

  replay DIR [--speed N] [--port N] [--https] [-- CLIENT...]
      Serve the recordings in DIR on loopback. --speed 2 halves the gaps, and 0 leaves them out.

  bench [DIR] [--runs N] [--speed N] [--https] [--fixtures DIR] [--out DIR] [--only A,B] [--no-faults]
      Check and measure the contenders in DIR (default: bench), and write a leaderboard.

Exits with 0 on success, 1 on a failure and 2 on a wrong command line.
record and replay exit with the code of the CLIENT that they ran.
`;

const COMMANDS = new Map<string, Command>(Object.entries({ check, record, replay, bench }));

async function main(words: string[]): Promise<number> {
  const divider = words.includes('--') ? words.indexOf('--') : words.length;
  const [name, ...args] = words.slice(0, divider);
  if ([name, ...args].some((word) => word === '--help' || word === '-h')) {
    process.stdout.write(HELP);
    return 0;
  }
  const command = COMMANDS.get(name ?? '');
  if (!command) throw new UsageError(`expected one of the commands ${[...COMMANDS.keys()].join(', ')}`);
  return command(args, words.slice(divider + 1));
}

function report(error: unknown): number {
  const isUsage = error instanceof UsageError || (error as NodeJS.ErrnoException).code?.startsWith('ERR_PARSE_ARGS');
  say(isUsage ? `${reasonOf(error).split(/\.\s/)[0]} (see --help)` : reasonOf(error));
  return isUsage ? 2 : 1;
}

// A reader that leaves early, as `head` does, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || process.exit(report(error)));

void main(process.argv.slice(2))
  .catch(report)
  .then((code) => (process.exitCode = code));
