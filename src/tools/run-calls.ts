import { defer, EMPTY, from, map, type Observable } from 'rxjs';
import { inOrder, queueMap } from '../flow/in-order.js';
import type { ClaudeEvent } from '../protocol/events.js';
import { entry, isObject, tryParse } from '../protocol/json.js';
import type { ToolResultBlock, ToolUseBlock } from '../protocol/messages.js';
import { mayHaveRun, openCalls, UNKNOWN_OUTCOME, type State } from '../state/state.js';
import { failCall, runCall, toolEnd, type Approve } from './run-call.js';
import type { RunTool } from './tool.js';

/** The tools of a conversation, and how they may run. */
export interface ToolOptions {
  /** Declared beside any in `request.tools`. An entry there of the same name serves as the declaration. */
  readonly tools?: readonly RunTool[] | undefined;
  /** Asked before each call whose input is valid, unless its tool's `needsApproval` says that there is no need. */
  readonly approve?: Approve | undefined;
  /** How many calls may be under way at once. Default: no limit. */
  readonly concurrency?: number | undefined;
}

type Answer = (call: ToolUseBlock, afterFailure: boolean) => Observable<ClaudeEvent>;

/** Answers the calls that `state` waits for, side by side. One that has started before is never run again. */
export function runCalls(
  state: State,
  { tools = [], approve, concurrency = Infinity }: ToolOptions,
): Observable<ClaudeEvent> {
  const answer: Answer = (call, afterFailure) => {
    const known = state.calls[call.id]!;
    if (known.result) return EMPTY;
    if (mayHaveRun(known)) return failCall(call, UNKNOWN_OUTCOME);
    if (afterFailure) return failCall(call, 'Skipped, because an earlier call failed.');
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool) return failCall(call, `There is no tool named ${call.name}.`);
    const invalid = entry(state.unfinished?.invalidInputs ?? {}, call.id);
    return invalid === undefined ? runCall(call, tool, approve) : failCall(call, whyInvalid(invalid));
  };

  // A handler may answer an approval at once. The call's next event must not overtake the one being delivered.
  return from(sequences(openCalls(state))).pipe(
    queueMap((calls) => inSequence(calls, state, answer), concurrency),
    inOrder(),
  );
}

/** The results for the calls that were running when `state` was stored. They must not pass for cancelled. */
export function interruptedCalls(state: State): ClaudeEvent[] {
  const running = openCalls(state).filter(({ id }) => state.calls[id]!.status === 'running');
  return running.map((call) => toolEnd(call, { content: UNKNOWN_OUTCOME, is_error: true }));
}

/** The calls of one toolset run in order. A failure skips the rest, and a call that is put off holds them back. */
function inSequence(calls: readonly ToolUseBlock[], state: State, answer: Answer): Observable<ClaudeEvent> {
  return defer(() => {
    // The result of the call before, if it has one. The first call follows no failure.
    let previous: Pick<ToolResultBlock, 'is_error'> | undefined = {};
    const keepResult = (event: ClaudeEvent): ClaudeEvent => {
      if (event.type === 'tool_end') previous = event.result;
      return event;
    };
    const next = (call: ToolUseBlock): Observable<ClaudeEvent> => {
      const event$ = previous ? answer(call, Boolean(previous.is_error)) : EMPTY;
      previous = state.calls[call.id]!.result;
      return event$;
    };
    return from(calls).pipe(queueMap(next), map(keepResult));
  });
}

/** A JSON object is invalid only for a number that would change. Its text is not quoted: it may be rounded already. */
function whyInvalid(input: string): string {
  if (isObject(tryParse(input))) return 'The input has a number that cannot be read exactly. Send it as a string.';
  return `The input is not a JSON object: ${input.slice(0, 500)}`;
}

/** The calls of each toolset together, and each other call alone. */
function sequences(calls: readonly ToolUseBlock[]): Iterable<ToolUseBlock[]> {
  const groups = new Map<unknown, ToolUseBlock[]>();
  for (const call of calls) {
    const key = call.toolset_name ?? call;
    const group = groups.get(key) ?? [];
    group.push(call);
    groups.set(key, group);
  }
  return groups.values();
}
