import { checkFaults, type Scenario } from '../check/faults.js';
import { reasonOf, say } from '../terminal.js';
import type { Contender } from './contenders.js';
import { measureMemory, measureTime, type Course, type Sample } from './measure.js';
import { lackOf, prepare, type Entrant } from './prepare.js';

/** An entrant and its runs. */
export interface Finisher extends Entrant {
  readonly samples: Sample[];
  /** Peak resident bytes, one a run. Empty without GNU time. */
  readonly peaks: number[];
  /** How many fault scenarios it passed, of how many. */
  readonly faults?: { readonly passed: number; readonly total: number };
}

/** A contender that has no figures, and why. */
export interface Absentee {
  readonly contender: Contender;
  readonly status: 'skipped' | 'failed';
  readonly reason: string;
}

/** What became of every contender. */
export interface Results {
  readonly finishers: readonly Finisher[];
  readonly absentees: readonly Absentee[];
}

/** How to race. */
export interface RaceOptions {
  readonly course: Course;
  readonly runs: number;
  readonly gnuTime?: string;
  readonly scenarios: readonly Scenario[];
}

// Peak memory hardly varies from run to run.
const MAX_MEMORY_RUNS = 3;

/** Prepares the contenders, then runs them one at a time in rounds, so that a busy spell slows them all alike. */
export async function race(contenders: readonly Contender[], options: RaceOptions): Promise<Results> {
  const { course, runs, gnuTime, scenarios } = options;
  const finishers = new Set<Finisher>();
  const absentees: Absentee[] = [];
  const fail = (contender: Contender, error: unknown): void => {
    absentees.push({ contender, status: 'failed', reason: reasonOf(error) });
  };

  async function rounds(phase: string, count: number, measure: (runner: Finisher) => Promise<unknown>): Promise<void> {
    for (let round = 0; round < count; round += 1) {
      say(`${phase} ${round + 1}/${count}`);
      const order = [...finishers];
      // Each round starts one place later, so that nobody always goes first.
      order.push(...order.splice(0, round % order.length));
      for (const runner of order) {
        await measure(runner).catch((error: unknown) => {
          finishers.delete(runner);
          fail(runner.contender, error);
        });
      }
    }
  }

  for (const contender of contenders) {
    say(`building and checking ${contender.name}`);
    try {
      const reason = lackOf(contender);
      if (reason) absentees.push({ contender, status: 'skipped', reason });
      else finishers.add(await enter(contender, scenarios));
    } catch (error) {
      fail(contender, error);
    }
  }
  if (gnuTime) {
    await rounds('weighing', Math.min(runs, MAX_MEMORY_RUNS), async (runner) => {
      runner.peaks.push(await measureMemory(runner, course, gnuTime));
    });
  }
  await rounds('timing', runs, async (runner) => runner.samples.push(await measureTime(runner, course)));
  return { finishers: [...finishers], absentees };
}

async function enter(contender: Contender, scenarios: readonly Scenario[]): Promise<Finisher> {
  const entrant = await prepare(contender);
  const verdicts = contender.role === 'limit' ? [] : await checkFaults(entrant.program, scenarios);
  const passed = verdicts.filter(({ result }) => result === 'pass').length;
  const faults = verdicts.length > 0 ? { passed, total: verdicts.length } : undefined;
  return { ...entrant, faults, samples: [], peaks: [] };
}
