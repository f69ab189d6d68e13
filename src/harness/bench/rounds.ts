import { checkFaults, type Scenario } from '../check/faults.js';
import { reasonOf, say } from '../terminal.js';
import type { Contender } from './contenders.js';
import { measureMemory, measureTime, type MeasureOptions, type Sample } from './measure.js';
import { prepare, whySkipped, type PreparedContender } from './prepare.js';

/** A contender and its measurements. */
export interface MeasuredContender extends PreparedContender {
  readonly samples: Sample[];
  /** Peak resident bytes of each run. Empty without GNU time. */
  readonly peaks: number[];
  /** How many fault scenarios it passed, of how many. */
  readonly faults?: { readonly passed: number; readonly total: number };
}

/** A contender that has no figures, and why. */
export interface UnrankedContender {
  readonly contender: Contender;
  readonly status: 'skipped' | 'failed';
  readonly reason: string;
}

/** Every contender, either measured or with the reason why it was not. */
export interface Results {
  readonly measured: readonly MeasuredContender[];
  readonly unranked: readonly UnrankedContender[];
}

/** What to measure, and how often. */
export interface RoundsOptions {
  readonly replay: MeasureOptions;
  readonly runs: number;
  readonly gnuTime?: string;
  readonly scenarios: readonly Scenario[];
}

// Peak memory hardly varies from run to run.
const MAX_MEMORY_RUNS = 3;

/**
 * Prepares the contenders, then runs them one at a time in rounds, so that other load on the machine slows
 * all alike.
 */
export async function measureAll(contenders: readonly Contender[], options: RoundsOptions): Promise<Results> {
  const { replay, runs, gnuTime, scenarios } = options;
  const measured = new Set<MeasuredContender>();
  const unranked: UnrankedContender[] = [];
  const fail = (contender: Contender, error: unknown): void => {
    unranked.push({ contender, status: 'failed', reason: reasonOf(error) });
  };

  async function rounds(
    phase: string,
    count: number,
    measure: (entry: MeasuredContender) => Promise<unknown>,
  ): Promise<void> {
    for (let round = 0; round < count; round += 1) {
      say(`${phase} ${round + 1}/${count}`);
      const order = [...measured];
      // Each round starts one place later, so that nobody always goes first.
      order.push(...order.splice(0, round % order.length));
      for (const entry of order) {
        await measure(entry).catch((error: unknown) => {
          measured.delete(entry);
          fail(entry.contender, error);
        });
      }
    }
  }

  for (const contender of contenders) {
    say(`building and checking ${contender.name}`);
    try {
      const reason = whySkipped(contender);
      if (reason) unranked.push({ contender, status: 'skipped', reason });
      else measured.add(await prepareAndScore(contender, scenarios));
    } catch (error) {
      fail(contender, error);
    }
  }
  if (gnuTime) {
    await rounds('measuring memory', Math.min(runs, MAX_MEMORY_RUNS), async (entry) => {
      entry.peaks.push(await measureMemory(entry, replay, gnuTime));
    });
  }
  await rounds('timing', runs, async (entry) => entry.samples.push(await measureTime(entry, replay)));
  return { measured: [...measured], unranked };
}

async function prepareAndScore(contender: Contender, scenarios: readonly Scenario[]): Promise<MeasuredContender> {
  const prepared = await prepare(contender);
  const verdicts = contender.role === 'limit' ? [] : await checkFaults(prepared.program, scenarios);
  const passed = verdicts.filter(({ result }) => result === 'pass').length;
  const faults = verdicts.length > 0 ? { passed, total: verdicts.length } : undefined;
  return { ...prepared, faults, samples: [], peaks: [] };
}
