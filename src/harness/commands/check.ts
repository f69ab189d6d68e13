import { checkClient } from '../check/points.js';
import { inheritedVariables } from '../environment.js';
import { exitOnSignals } from '../run.js';
import { printable } from '../terminal.js';
import { UsageError } from './arguments.js';

/** `check -- CLIENT…`: prints a verdict for each point, and fails if any point does. */
export async function check(args: string[], client: string[]): Promise<number> {
  if (args.length > 0 || !client[0]) throw new UsageError('name the client after --, as in: check -- ./client');
  exitOnSignals();
  const verdicts = await checkClient({ command: client, env: inheritedVariables() });
  for (const { point, title, result, reason } of verdicts) {
    process.stdout.write(`${point}  ${title.padEnd(11)}  ${result.padEnd(11)}  ${printable(reason)}\n`);
  }
  return verdicts.some(({ result }) => result === 'fail') ? 1 : 0;
}
