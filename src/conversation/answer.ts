import { concatMap, defer, map, pipe, reduce, throwError, type Observable, type OperatorFunction } from 'rxjs';
import { valuesOf } from '../flow/values-of.js';
import { ClaudeError, messageOf } from '../protocol/errors.js';
import { blockText, textOf, type ClaudeEvent, type EventOf } from '../protocol/events.js';
import { tryParse } from '../protocol/json.js';
import type { Message } from '../protocol/messages.js';
import { losesDigits, mayHaveLostDigits } from '../state/exact.js';
import { toStrictSchema } from '../tools/adapt-schema.js';
import { whyUncheckable } from '../tools/inspect-schema.js';
import { validate } from '../tools/json-schema.js';
import { explain, toJsonSchema, type Schema, type Validation } from '../tools/schema.js';
import { keepsWithFormats } from '../tools/string-formats.js';

/** The `format` of a request's `output_config`. */
type OutputFormat = { readonly type: 'json_schema'; readonly schema: Record<string, unknown> };

/** How far the latest run has come. */
interface Progress {
  /** Its latest whole reply. */
  readonly reply?: Message;
  /** The text since then. */
  readonly unfinished: string;
  readonly end?: EventOf<'done' | 'error'>;
}

const START: Progress = { unfinished: '' };

/**
 * The text of the last reply, once, when the events end. A run that stopped short fails with a `ClaudeError` of the
 * kind `truncated`, whose `code` is the reason and whose `partial` is what arrived. An `error` event is thrown.
 */
export function finalText(): OperatorFunction<ClaudeEvent, string> {
  return pipe(finalReply(), map(wholeText));
}

/**
 * `finalText` as JSON, checked against the whole of `schema`. A mismatch is a `ClaudeError` with the code
 * `output_mismatch` that names the path. A JSON Schema that cannot be checked in full fails before the run starts.
 */
export function finalOutput<Value = unknown>(schema: Schema<Value>): OperatorFunction<ClaudeEvent, Value> {
  return (event$) =>
    defer(() => {
      usable(() => assertCheckable(schema));
      return event$.pipe(
        finalReply(),
        concatMap((reply) => exactOutputOf(schema, reply)),
      );
    });
}

/** The request's `output_config.format` for `schema`. Throws an error of the kind `config` if there is none. */
export function outputFormat(schema: Schema): OutputFormat {
  return usable(() => {
    assertCheckable(schema);
    const json = toJsonSchema(schema);
    if (!json) throw new Error('it gives no JSON Schema (for valibot, use toStandardJsonSchema)');
    return { type: 'json_schema', schema: toStrictSchema(json) };
  });
}

/** The value that a whole reply spells, checked against `schema`. Fails as `finalOutput` does on a mismatch. */
export function outputOf<Value>(schema: Schema<Value>, reply: Message): Observable<Value> {
  const check = (): unknown => {
    const value = tryParse(wholeText(reply));
    if (value === undefined) throw mismatch(reply, 'is not JSON');
    return validate(schema, value, keepsWithFormats);
  };
  return (valuesOf(check) as Observable<Validation<Value>>).pipe(
    map((checked) => {
      if (checked.issues) throw mismatch(reply, `does not fit the schema: ${explain(checked.issues)}`);
      return checked.value;
    }),
  );
}

/** `outputOf` for a reader of the value, and not of the text: it also fails on a large number that parsing changes. */
export function exactOutputOf<Value>(schema: Schema<Value>, reply: Message): Observable<Value> {
  const text = wholeText(reply);
  // The far digits of a fraction are no loss, while those of an id are.
  if (!losesDigits(text) || !mayHaveLostDigits(tryParse(text))) return outputOf(schema, reply);
  return throwError(() => mismatch(reply, 'has a number that is too large to read exactly. Ask for it as a string'));
}

function mismatch(reply: Message, why: string): ClaudeError {
  return new ClaudeError('protocol', `The answer ${why}`, { code: 'output_mismatch', partial: reply });
}

function finalReply(): OperatorFunction<ClaudeEvent, Message> {
  return pipe(reduce(follow, START), map(finishedReply));
}

function follow(progress: Progress, event: ClaudeEvent): Progress {
  if (event.type === 'done' || event.type === 'error') return { ...(progress.end ? START : progress), end: event };
  if (event.type === 'turn_start' && event.turn === 1) return START;
  if (event.type === 'turn_end') return { reply: event.message, unfinished: '' };
  if (event.type === 'retry') return { ...progress, unfinished: '' };
  const text = textOf(event);
  return text ? { ...progress, unfinished: progress.unfinished + text } : progress;
}

function finishedReply({ reply, unfinished, end }: Progress): Message {
  if (end?.type === 'error') throw new ClaudeError(end.error.kind, end.error.message, end.error);
  const reason = end?.reason ?? undefined;
  const isFinished = reason === 'end_turn' || reason === 'stop_sequence';
  if (isFinished && reply) return reply;
  const partial: Message | undefined = unfinished
    ? { role: 'assistant', content: [{ type: 'text', text: unfinished }] }
    : reply;
  const message = isFinished
    ? 'The run was complete already, and has no new reply'
    : `The run stopped short (${reason ?? 'no reason given'})`;
  throw new ClaudeError('truncated', message, { code: reason, partial });
}

const wholeText = ({ content }: Message): string => content.map(blockText).join('');

function assertCheckable(schema: Schema): void {
  const reason = schema['~standard'] ? undefined : whyUncheckable(schema);
  if (reason) throw new Error(reason);
}

/** What `use` gives. Its failure is the schema's. */
function usable<Result>(use: () => Result): Result {
  try {
    return use();
  } catch (thrown) {
    throw new ClaudeError('config', `The schema of the answer cannot be used: ${messageOf(thrown)}`);
  }
}
