import {
  catchError,
  concat,
  connect,
  defaultIfEmpty,
  defer,
  delayWhen,
  EMPTY,
  from,
  isObservable,
  last,
  map,
  merge,
  of,
  switchMap,
  take,
  takeUntil,
  tap,
  timer,
  type Observable,
  type Subscribable,
} from 'rxjs';
import { messageOf } from '../protocol/errors.js';
import type { ClaudeEvent, ToolCall } from '../protocol/events.js';
import { isObject, type ToolResultBlock, type ToolUseBlock } from '../protocol/messages.js';
import { resultFor } from '../state/history.js';
import { shapeIssues } from './json-schema.js';
import { toContent } from './result.js';
import type { Issue, Tool, ToolContext, Validation } from './tool.js';

/** Decides whether a call may run. Only `true` allows it; an Observable answers with its first value. */
export type Approve = (call: ToolCall, context: ToolContext) => boolean | PromiseLike<boolean> | Subscribable<boolean>;

/** Checks, approves and runs one call. Always ends with its `tool_end`: a failure is a result for the model. */
export function runCall(block: ToolUseBlock, tool: Tool, approve: Approve | undefined): Observable<ClaudeEvent> {
  return defer(() => {
    const call: ToolCall = { id: block.id, name: block.name, input: block.input };
    const controller = new AbortController();
    const context = { signal: controller.signal };

    const run = (input: unknown): Observable<ClaudeEvent> =>
      concat(
        of<ClaudeEvent>({ type: 'tool_start', ...call }),
        report(block, () => tool.run(input, context)),
      );

    const askThenRun = (ask: Approve, input: unknown): Observable<ClaudeEvent> => {
      let answered = false;
      const outcome$ = valuesOf(() => ask(call, context)).pipe(
        take(1),
        defaultIfEmpty(false),
        tap(() => (answered = true)),
        switchMap((answer) => (answer === true ? run(input) : failCall(block, 'The user denied this call.'))),
      );
      // Only a call that has to wait is announced, so that a view never flashes a question that is already settled.
      const waiting$ = defer(() => (answered ? EMPTY : of<ClaudeEvent>({ type: 'tool_approval', ...call })));
      return merge(outcome$, waiting$);
    };

    return (valuesOf(() => validate(tool, block.input)) as Observable<Validation>).pipe(
      switchMap((checked) => {
        if (checked.issues) return failCall(block, `Invalid input: ${checked.issues.map(describe).join('; ')}`);
        return approve ? askThenRun(approve, checked.value) : run(checked.value);
      }),
      catchError((thrown: unknown) => failCall(block, messageOf(thrown).trim() || 'The tool failed.')),
      tap({ unsubscribe: () => controller.abort() }),
    );
  });
}

/** Ends a call with an error result. */
export function failCall(block: ToolUseBlock, content: string): Observable<ClaudeEvent> {
  return of(toolEnd(block, { content, is_error: true }));
}

function toolEnd(block: ToolUseBlock, fields: Pick<ToolResultBlock, 'content' | 'is_error'>): ClaudeEvent {
  return { type: 'tool_end', id: block.id, name: block.name, result: resultFor(block, fields) };
}

function report(block: ToolUseBlock, run: () => unknown): Observable<ClaudeEvent> {
  return valuesOf(run).pipe(
    connect((value$) => {
      const result$ = value$.pipe(last(null, undefined));
      // Only completion marks a value as the last. Waiting for the next one would make progress stale, so a value
      // counts as progress unless the tool completes in the same tick.
      const progress$ = value$.pipe(
        delayWhen(() => merge(value$, timer(0))),
        takeUntil(result$),
        map((progress): ClaudeEvent => ({ type: 'tool_progress', id: block.id, progress })),
      );
      return merge(progress$, result$.pipe(map((result) => toolEnd(block, toContent(result)))));
    }),
  );
}

/** Unlike `from`, takes a string or an array as one value, and stays synchronous unless there is a Promise. */
function valuesOf(produce: () => unknown): Observable<unknown> {
  return defer(() => {
    const value = produce();
    if (isObservable(value)) return value;
    if (!isObject(value)) return of(value);
    if (Symbol.asyncIterator in value) return value as unknown as AsyncIterable<unknown>;
    if (typeof value.then !== 'function') return of(value);
    return from(value as unknown as PromiseLike<unknown>).pipe(switchMap((resolved) => valuesOf(() => resolved)));
  });
}

function validate({ input: schema }: Tool, input: object): Validation | Promise<Validation> {
  // A copy, so that a tool that changes its input cannot change the history.
  const value: unknown = JSON.parse(JSON.stringify(input));
  if (schema?.['~standard']) return schema['~standard'].validate(value);
  const issues = shapeIssues(schema, value);
  return issues.length > 0 ? { issues } : { value };
}

function describe({ path = [], message }: Issue): string {
  const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
  return `${keys.join('.') || 'input'}: ${message}`;
}
