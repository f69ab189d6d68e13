import { UsageError, type Command } from './commands/arguments.js';
import { replay } from './commands/replay.js';
import { reasonOf, say } from './terminal.js';

const HELP = `Usage: claude-rx-harness COMMAND

  replay DIR [--speed N] [--port N] [--https] [-- CLIENT...]
      Serve the recordings in DIR on loopback.
`;

const COMMANDS = new Map<string, Command>(Object.entries({ replay }));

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

void main(process.argv.slice(2))
  .catch(report)
  .then((code) => (process.exitCode = code));
