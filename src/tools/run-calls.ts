import { concatMap, from, mergeMap, observeOn, queueScheduler, tap, type Observable } from 'rxjs';
import type { ClaudeEvent } from '../protocol/events.js';
import type { ToolUseBlock } from '../protocol/messages.js';
import { failCall, runCall, type Approve } from './run-call.js';
import type { Tool } from './tool.js';

/** The tools of a conversation, and how they may run. */
export interface ToolOptions {
  /** Declared beside any in `request.tools`. An entry there of the same name serves as the declaration. */
  readonly tools?: readonly Tool[];
  /** Asked before each call whose input is valid. */
  readonly approve?: Approve;
  /** How many calls may be under way at once. Default: no limit. */
  readonly concurrency?: number;
}

/** Runs the calls of one reply side by side. Those of one toolset run in order, and stop at the first failure. */
export function runCalls(
  calls: readonly ToolUseBlock[],
  invalidInputs: Readonly<Record<string, string>>,
  { tools = [], approve, concurrency = Infinity }: ToolOptions,
): Observable<ClaudeEvent> {
  const run = (call: ToolUseBlock): Observable<ClaudeEvent> => {
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool) return failCall(call, `There is no tool named ${call.name}.`);
    if (!Object.hasOwn(invalidInputs, call.id)) return runCall(call, tool, approve);
    return failCall(call, `The input is not a JSON object: ${invalidInputs[call.id]!.slice(0, 500)}`);
  };

  const runInOrder = (sequence: ToolUseBlock[]): Observable<ClaudeEvent> => {
    let failed: boolean | undefined;
    return from(sequence).pipe(
      concatMap((call) => (failed ? failCall(call, 'Skipped, because an earlier call failed.') : run(call))),
      tap((event) => (failed ||= event.type === 'tool_end' && event.result.is_error)),
    );
  };

  const sequences = new Map<unknown, ToolUseBlock[]>();
  for (const call of calls) {
    const key = call.toolset_name ?? call;
    if (!sequences.get(key)?.push(call)) sequences.set(key, [call]);
  }
  // A handler may answer an approval at once. The call's next event must not overtake the one being delivered.
  return from(sequences.values()).pipe(mergeMap(runInOrder, concurrency), observeOn(queueScheduler));
}
