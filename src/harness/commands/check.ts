import { checkFaults, loadScenarios } from '../check/faults.js';
import { checkClient } from '../check/points.js';
import { inheritedVariables, withoutUserSettings } from '../environment.js';
import { fixturesFolder } from '../files.js';
import { exitOnSignals } from '../run.js';
import { printable, say } from '../terminal.js';
import { UsageError } from './arguments.js';

/** `check [--faults] -- CLIENT…`: prints a verdict for each point or each scenario, and fails if any does. */
export async function check(args: string[], command: string[]): Promise<number> {
  const faults = args.includes('--faults');
  if (args.some((word) => word !== '--faults') || !command[0]) {
    throw new UsageError('name the client after --, as in: check [--faults] -- ./client');
  }
  exitOnSignals();
  // A client may call `date`, which in some locales has a 12-hour clock and translated month names.
  const client = { command, env: { ...inheritedVariables(), ...withoutUserSettings(), LC_TIME: 'C' } };
  const verdicts = await (faults ? checkFaults(client, loadScenarios(fixturesFolder('faults'))) : checkClient(client));
  const width = (field: 'title' | 'result'): number => Math.max(...verdicts.map((verdict) => verdict[field].length));
  for (const [at, { title, result, reason }] of verdicts.entries()) {
    const columns = [title.padEnd(width('title')), result.padEnd(width('result')), printable(reason)];
    process.stdout.write(`${faults ? '' : `${at + 1}  `}${columns.join('  ')}\n`);
  }
  const failed = verdicts.filter(({ result }) => result === 'fail').length;
  if (faults) say(`${verdicts.length - failed} of ${verdicts.length} synthetic scenarios passed`);
  return failed > 0 ? 1 : 0;
}
