// What users' types infer for approvals, prompts, sub-agents and usage. Compiling this file is the test.
import { chat, converse, defineTool, initialState, localTime, ofType, subagent, usageByModel } from 'claude-rx';
import type { ClaudeEvent, ConverseOptions, Prompt, State, Tool, Usage } from 'claude-rx';
import { reply } from 'claude-rx/testing';
import { map, of, type Observable } from 'rxjs';
import * as v from 'valibot';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

declare const event$: Observable<ClaudeEvent>;
const settings = { model: 'any', max_tokens: 100 };

// `needsApproval` gets the checked input, with its defaults and transforms, wherever it stands among the fields.
const refund = defineTool({
  needsApproval: (input) => {
    expectTypeOf(input).toEqualTypeOf<{ dollars: number; at: Date }>();
    return input.dollars > 20;
  },
  name: 'refund',
  input: z.object({ dollars: z.number().default(0), at: z.string().transform((text) => new Date(text)) }),
  run: ({ dollars }) => dollars,
});
const mail = defineTool({
  name: 'mail',
  input: v.object({ to: v.string() }),
  needsApproval: async (input) => {
    expectTypeOf(input).toEqualTypeOf<{ to: string }>();
    return !input.to.endsWith('@example.com');
  },
  run: ({ to }) => to,
});
const unchecked = defineTool({
  name: 'unchecked',
  needsApproval: (input) => {
    expectTypeOf(input).toEqualTypeOf<Record<string, unknown>>();
    return true;
  },
  run: () => 1,
});
// @ts-expect-error The schema has no such field.
defineTool({ name: 'a', input: z.object({ to: z.string() }), needsApproval: ({ too }) => too === '', run: () => 1 });
// @ts-expect-error The answer is a boolean.
defineTool({ name: 'a', needsApproval: () => 'yes', run: () => 1 });
// @ts-expect-error So is the plain value.
defineTool({ name: 'a', needsApproval: 'always', run: () => 1 });

// Tools with different inputs fit in one list.
const mixed = [refund, mail, unchecked, localTime, { ...localTime, needsApproval: true }];
export const tools: Tool[] = mixed;
converse(transport, request, { tools: mixed });
converse(transport, { ...request, tools: mixed }, { prepare: (sent) => ({ ...sent, tools: mixed }) });
chat(transport, settings, { tools: [refund, mail, { name: 'plain', needsApproval: false, run: () => 1 }] });

// `approve`.
export const approvers: ConverseOptions['approve'][] = [
  () => ({ deny: 'Too much' }),
  async ({ name }) => (name === 'mail' ? { deny: 'No mail' } : 'later'),
  () => of({ deny: 'Too much' }),
  (_call, { input }) => expectTypeOf(input).toBeUnknown(),
  // @ts-expect-error The reason is a string.
  () => ({ deny: true }),
  // @ts-expect-error A bare string is no verdict.
  () => 'Too much',
];

// A request needs no `messages` if there is a prompt.
converse(transport, settings, { prompt: 'Hi' });
converse(transport, settings, { prompt: [{ type: 'text', text: 'Hi' }], resume: initialState });
// @ts-expect-error There is nothing to send.
converse(transport, settings, { tools });

// Under `exactOptionalPropertyTypes`, the new options take values that may be missing.
declare const maybe: { prompt?: Prompt; state?: State; needsApproval?: boolean; model?: string };
converse(transport, settings, { prompt: 'Hi', resume: maybe.state });
converse(transport, settings, { prompt: maybe.prompt, resume: initialState });
converse(transport, request, { prompt: maybe.prompt, resume: maybe.state });
defineTool({ name: 'a', needsApproval: maybe.needsApproval, run: () => 1 });
reply('Hi', { model: 'any' });

// Usage.
defineTool({ name: 'child', run: () => converse(transport, request).pipe(subagent()) });
expectTypeOf(event$.pipe(usageByModel())).toEqualTypeOf<Observable<Readonly<Record<string, Usage>>>>();
converse(transport, request, {
  prepare: (sent, { usage }) => {
    expectTypeOf(usage).toEqualTypeOf<Usage>();
    return sent;
  },
});
event$.pipe(
  ofType('done'),
  map(({ usage }) => {
    expectTypeOf(usage.iterations?.[0].output_tokens).toEqualTypeOf<number | undefined>();
    expectTypeOf(usage.iterations?.[0].model).toEqualTypeOf<string | null | undefined>();
  }),
);
