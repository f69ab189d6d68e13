// What users' types infer. Compiling this file is the test.
import { converse, defineTool, finalOutput, finalText, ofType, outputFormat, type Message } from 'claude-rx';
import { filter, map, type Observable } from 'rxjs';
import * as v from 'valibot';
import { expectTypeOf } from 'vitest';
import { z } from 'zod';

const fromZod = defineTool({
  name: 'zod',
  input: z.object({ days: z.number().default(3) }),
  run: (input) => expectTypeOf(input).toEqualTypeOf<{ days: number }>(),
});
const fromValibot = defineTool({
  name: 'valibot',
  input: v.object({ city: v.string() }),
  run: (input) => expectTypeOf(input).toEqualTypeOf<{ city: string }>(),
});

const unknownParts = {
  ...request,
  new_field: 1,
  messages: [{ role: 'user', content: [{ type: 'new', size: 1 }] }],
} as const;
const event$ = converse(transport, unknownParts, { tools: [fromZod, fromValibot] });

event$.pipe(
  filter((event) => event.type === 'retry'),
  map(({ delayMs }) => expectTypeOf(delayMs).toEqualTypeOf<number>()),
);
event$.pipe(
  ofType('tool_start', 'tool_end'),
  map(({ type }) => expectTypeOf(type).toEqualTypeOf<'tool_start' | 'tool_end'>()),
);

const Forecast = z.object({ degrees: z.number() });
const answered$ = converse(transport, { ...request, output_config: { format: outputFormat(Forecast) } });
expectTypeOf(answered$.pipe(finalText())).toEqualTypeOf<Observable<string>>();
expectTypeOf(answered$.pipe(finalOutput(Forecast))).toEqualTypeOf<Observable<{ degrees: number }>>();

declare const message: Message;
expectTypeOf(message.stop_details?.category).toEqualTypeOf<string | null | undefined>();
expectTypeOf(message.usage?.server_tool_use?.web_search_requests).toEqualTypeOf<number | undefined>();
expectTypeOf(message.new_field).toBeUnknown();
for (const block of message.content) {
  if (block.type === 'text') expectTypeOf(block.citations?.[0].url).toEqualTypeOf<string | undefined>();
  if (block.type === 'tool_use') expectTypeOf(block.input.city).toBeUnknown();
  if (block.type === 'web_search_tool_result') expectTypeOf(block.tool_use_id).toEqualTypeOf<string | undefined>();
}
