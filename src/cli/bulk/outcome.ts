import { catchError, map, of, type Observable } from 'rxjs';
import { exactOutputOf } from '../../conversation/output.js';
import { ClaudeError, type ErrorJson, type Message, type Usage } from '../../node.js';
import { toClaudeError } from '../../protocol/errors.js';
import { blockText } from '../../protocol/events.js';
import { outcomeOf } from '../failure.js';
import type { Job } from './job.js';
import type { Outcome } from './results-format.js';

/** What came of the row with this digest. */
export interface RowOutcome {
  readonly row: string;
  readonly outcome: Outcome;
}

/** The outcome of a row whose last reply is whole. One that stopped short, or does not fit the schema, is no answer. */
export function judge(reply: Message, reason: string | null, usage: Usage, { schema }: Job): Observable<Outcome> {
  const text = textOf(reply);
  const { line } = outcomeOf({ type: 'done', reason, usage });
  if (line)
    return of(failure(new ClaudeError('truncated', line, { code: reason ?? undefined, partial: reply }), usage));
  if (!schema) return of({ text, usage });
  return exactOutputOf(schema, reply).pipe(
    map((value) => ({ text, value, usage })),
    catchError((thrown: unknown) => of(failure(thrown, usage))),
  );
}

/** The outcome of a row that failed. What it had of a text, and was billed, is kept. */
export function failure(thrown: unknown, usage?: Usage): Outcome {
  const { kind, message, partial, ...facts }: ErrorJson = toClaudeError(thrown).toJSON();
  const text = partial && textOf(partial);
  const error = { kind, message, ...facts };
  return { error, ...(text && { partial: text }), ...(usage && Object.keys(usage).length > 0 && { usage }) };
}

function textOf({ content }: Message): string {
  return content.map(blockText).join('');
}
