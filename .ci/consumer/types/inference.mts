// What users' types infer. Compiling this file is the test.
import { converse, defineTool, ofType } from 'claude-rx';
import { filter, map } from 'rxjs';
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
