// Programs that compile against the second release, and so must compile against every later one. Add, but never edit.
import {
  accumulate,
  chat,
  converse,
  createTransport,
  defineTool,
  finalOutput,
  finalText,
  mcpTools,
  ofType,
  outputFormat,
  type CallState,
  type ClaudeEvent,
  type ConverseOptions,
  type EventOf,
  type MessageRequest,
  type State,
  type Tool,
  type Transport,
  type Usage,
} from 'claude-rx';
import { paced } from 'claude-rx/bulk';
import { partialOutput } from 'claude-rx/partial';
import { apiError, outline, reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { map, NEVER, of, type Observable } from 'rxjs';
import { z } from 'zod';

declare const config: Record<string, unknown>;
declare const usage: Usage;
declare const state: State;
declare const call: CallState;
declare const options: ConverseOptions;
declare const event$: Observable<ClaudeEvent>;
declare const mcpClient: Parameters<typeof mcpTools>[0];
const settings = { model: 'any', max_tokens: 100 };

// Answers.
const Advice = z.object({ umbrella: z.boolean() });
const advised$ = converse(transport, { ...request, output_config: { format: outputFormat(Advice) } });
export const answer$: Observable<string> = advised$.pipe(finalText());
export const advice$: Observable<{ umbrella: boolean }> = advised$.pipe(finalOutput(Advice));
export const named$: Observable<{ name: string }> = advised$.pipe(finalOutput<{ name: string }>({ type: 'object' }));
export const partial$: Observable<unknown> = advised$.pipe(partialOutput());

// Pausing, stopping and resuming.
converse(transport, settings, { resume: state, approve: () => 'later', stop: NEVER }).pipe(accumulate(state));
converse(transport, request, { resume: undefined, mend: false });
converse(transport, request, { approve: async ({ name }, { id, signal }) => (name === id ? 'later' : signal.aborted) });
converse(transport, request, { approve: () => of('later' as const) });
of('Hi').pipe(chat(transport, settings, { resume: state, stop: Promise.resolve() }));
export const waits = state.reason === 'paused' || state.unfinished?.stopReason === 'tool_use' || call.started;
export const forwarded = (...all: Parameters<typeof converse>) => converse(...all);

// Options that wrap other options, and so call them.
export const wrapped: ConverseOptions = {
  ...options,
  prepare: (sent, { turn }) => options.prepare?.(sent, { turn }) ?? sent,
  approve: (asked, { signal }) => options.approve?.(asked, { signal }) ?? true,
};
export const passedOn: ConverseOptions = { prepare: (sent, context) => options.prepare?.(sent, context) ?? sent };
const ownPrepare = (sent: MessageRequest, context: { readonly turn: number }) => ({ ...sent, turn: context.turn });
converse(transport, request, { prepare: ownPrepare });

// Tools.
class Clock {
  readonly name = 'clock';
  run(): string {
    return 'Noon';
  }
}
const withId = defineTool({ name: 'pay', input: z.object({ sum: z.number() }), run: ({ sum }, { id }) => id + sum });
const withOwnFields: Tool = { name: 'own', owner: config, run: () => 1 };
export const tools: Tool[] = [withId, withOwnFields, defineTool(new Clock())];
withId.run({ sum: 1 }, { signal: new AbortController().signal });
converse(transport, { ...request, tools });
export const fromMcp: Promise<Tool[]> = mcpTools(mcpClient, { onSkip: (error) => console.log(error.code) });

// Fields that had no type yet.
interface Iteration {
  type: string;
  input_tokens: number;
}
export const iterations = [usage.iterations as Iteration[] | undefined, Array.isArray(usage.iterations)];
export const ownUsage: Usage[] = [{ ...config }, { iterations: [{ type: 'new', new_count: 1 }] }];
export const compactions: MessageRequest[] = [
  { ...request, compaction: config.compaction },
  { ...request, compaction: { type: 'new', new_field: 1 } },
];
export const instructions = (request.compaction as { instructions?: string } | undefined)?.instructions;

// Events.
event$.pipe(
  ofType('mend'),
  map(({ description, messages, dropsContainer }) => [description.length, messages.length, dropsContainer]),
);
export const mend: EventOf<'mend'> = { type: 'mend', description: '', messages: [] };
export const progress: EventOf<'tool_progress'> = { type: 'tool_progress', id: 'a', progress: config };

// Transports, and the test kit.
export const limited: Transport = paced(createTransport({ authToken: async () => 'token', proxy: undefined }));
scriptedTransport(
  apiError(429, { retryAfterMs: 1 }),
  reply(toolCall('pay', { sum: 1 }, { id: 'a', deltas: 2 }), { usage, rateLimits: {}, cut: true }),
);
event$.pipe(outline('tool_start', { ids: true }));
