import type { Usage } from '../../node.js';
import { addUsage } from '../../state/usage.js';
import { outcomeOf } from '../failure.js';
import type { Id, Outcome } from './results-format.js';

/** How far a job has come. */
export interface Tally {
  readonly rows: number;
  /** The answers that earlier runs left. */
  readonly before: number;
  /** The answers of this run. */
  readonly answered: number;
  readonly failed: number;
  readonly usage: Usage;
}

/** The tally of a run that has asked nothing yet. */
export function startTally(rows: number, before: number): Tally {
  return { rows, before, answered: 0, failed: 0, usage: {} };
}

/** `tally` with one more outcome. */
export function count(tally: Tally, outcome: Outcome): Tally {
  const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = outcome.usage ?? {};
  const tokens = { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens };
  const usage = addUsage(tally.usage, tokens);
  return 'error' in outcome
    ? { ...tally, usage, failed: tally.failed + 1 }
    : { ...tally, usage, answered: tally.answered + 1 };
}

/** Whether every row has an answer. */
export function isComplete({ rows, before, answered }: Tally): boolean {
  return before + answered === rows;
}

/** The counts in words. */
export function describeTally({ rows, before, answered, failed }: Tally): string {
  return `${figure(before + answered)} of ${figure(rows)} rows answered${failed ? `, ${figure(failed)} failed` : ''}`;
}

/** The counts, and how long the rest will take at the speed so far. */
export function describeProgress(tally: Tally, elapsedMs: number): string {
  const done = tally.answered + tally.failed;
  const seconds = Math.ceil((((tally.rows - tally.before - done) / done) * elapsedMs) / 1000);
  const left = seconds < 120 ? `${seconds} s` : `${figure(Math.round(seconds / 60))} min`;
  return done > 0 ? `${describeTally(tally)}; about ${left} left` : describeTally(tally);
}

/** The tokens of this run in words. */
export function describeUsage({ usage }: Tally): string {
  const { cache_read_input_tokens: read, cache_creation_input_tokens: stored } = usage;
  const cache = read || stored ? `; cache: ${read ?? 0} read, ${stored ?? 0} written` : '';
  return `Tokens: ${usage.input_tokens ?? 0} in, ${usage.output_tokens ?? 0} out${cache}`;
}

/** Why a row has no answer, if it has none. */
export function describeFailure(id: Id, outcome: Outcome): string | undefined {
  if (!('error' in outcome)) return undefined;
  const { error } = outcome;
  const why = error.kind === 'api' ? outcomeOf({ type: 'error', error }).line : error.message;
  return `Row ${JSON.stringify(id)}: ${why}`;
}

/** A count with its thousands marked. */
export function figure(number: number): string {
  return number.toLocaleString('en-US');
}
