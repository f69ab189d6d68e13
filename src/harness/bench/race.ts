import { reasonOf } from '../terminal.js';
import type { Contender } from './contenders.js';
import { measureMemory, measureTime, type Course, type Sample } from './measure.js';
import { missingPrograms, prepare, type Entrant } from './prepare.js';
import type { Progress } from './progress.js';

/** An entrant and its runs. */
export interface Finisher extends Entrant {
  readonly samples: Sample[];
  /** Peak resident bytes, one a run. Empty without GNU time. */
  readonly peaks: number[];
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
  readonly progress: Progress;
}

// Peak memory hardly varies from run to run.
const MAX_MEMORY_RUNS = 3;

/** Prepares the contenders, then runs them one at a time in rounds, so that a busy spell slows them all alike. */
export async function race(contenders: readonly Contender[], options: RaceOptions): Promise<Results> {
  const { course, runs, gnuTime, progress } = options;
  const finishers = new Set<Finisher>();
  const absentees: Absentee[] = [];
  const fail = (contender: Contender, error: unknown): void => {
    absentees.push({ contender, status: 'failed', reason: reasonOf(error) });
  };

  async function rounds(phase: string, count: number, measure: (runner: Finisher) => Promise<unknown>): Promise<void> {
    for (let round = 0; round < count; round += 1) {
      const order = [...finishers];
      // Each round starts one place later, so that nobody always goes first.
      order.push(...order.splice(0, round % order.length));
      for (const runner of order) {
        progress(phase, round, count, runner.contender.name);
        await measure(runner).catch((error: unknown) => {
          finishers.delete(runner);
          fail(runner.contender, error);
        });
      }
    }
  }

  for (const [at, contender] of contenders.entries()) {
    progress('building and checking', at, contenders.length, contender.name);
    const missing = missingPrograms(contender);
    if (missing.length > 0) {
      absentees.push({ contender, status: 'skipped', reason: `needs ${missing.join(' and ')} on PATH` });
      continue;
    }
    await prepare(contender).then(
      (entrant) => finishers.add({ ...entrant, samples: [], peaks: [] }),
      (error: unknown) => fail(contender, error),
    );
  }
  if (gnuTime) {
    await rounds('weighing', Math.min(runs, MAX_MEMORY_RUNS), async (runner) => {
      runner.peaks.push(await measureMemory(runner, course, gnuTime));
    });
  }
  await rounds('timing', runs, async (runner) => runner.samples.push(await measureTime(runner, course)));
  return { finishers: [...finishers], absentees };
}
