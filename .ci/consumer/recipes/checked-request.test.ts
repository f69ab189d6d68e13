// The compiler makes most of these checks: it fails on an `@ts-expect-error` whose next line has no error.
import { converse, finalText, localTime } from 'claude-rx';
import { reply, scriptedTransport } from 'claude-rx/testing';
import { lastValueFrom } from 'rxjs';
import { expect, it } from 'vitest';
import { request, type CheckedRequest } from './checked-request.js';

export const accepted = [
  { ...request, temperature: 1, stop_sequences: ['END'], service_tier: 'auto', container: 'id', system: 'Be brief' },
  { ...request, thinking: { type: 'enabled', budget_tokens: 1024 }, compaction: { type: 'summarize' } },
  { ...request, tools: [localTime, { type: 'web_search_20250305', name: 'web_search' }] },
] satisfies CheckedRequest[];

export const extended = { ...request, context_management: {} } satisfies CheckedRequest & {
  context_management: object;
};

export const rejected = [
  // @ts-expect-error A misspelt field.
  { ...request, temprature: 1 } satisfies CheckedRequest,
  // @ts-expect-error A misspelt field inside another.
  { ...request, output_config: { efort: 'low' } } satisfies CheckedRequest,
  // @ts-expect-error A misspelt field inside one of several shapes.
  { ...request, thinking: { type: 'enabled', budget_token: 1024 } } satisfies CheckedRequest,
  // @ts-expect-error A misspelt value.
  { ...request, output_config: { effort: 'lwo' } } satisfies CheckedRequest,
  // @ts-expect-error A value of the wrong type.
  { ...request, temperature: '1' } satisfies CheckedRequest,
  // @ts-expect-error A missing field.
  { model: 'any', messages: [] } satisfies CheckedRequest,
];

it('sends a checked request as it is', async () => {
  const transport = scriptedTransport(reply('Hello'));
  expect(await lastValueFrom(converse(transport, request).pipe(finalText()))).toBe('Hello');
  expect(transport.requests).toEqual([request]);
});
