import { SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { converse, errorsAsEvents } from 'claude-rx';
import { apiError, reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { identity, NEVER } from 'rxjs';
import { expect, it } from 'vitest';
import { inMemoryTracer } from './in-memory-tracer.js';
import { all, request } from './support.js';
import { traced } from './traced.js';

const tools = [
  { name: 'works', run: () => 'Secret' },
  { name: 'fails', run: () => Promise.reject(new Error('Broken')) },
  { name: 'hangs', run: () => NEVER },
];

it('puts a span for each request and each tool under that of the run', async () => {
  const { tracer, spans } = inMemoryTracer();
  const transport = scriptedTransport(
    apiError(429, { retryAfterMs: 1 }),
    reply(toolCall('works'), toolCall('fails'), { usage: { cache_read_input_tokens: 90 } }),
    reply('Secret'),
  );
  await all(converse(transport, request, { tools }).pipe(traced(tracer, request.model)));

  const [first, , , , run] = spans();
  expect(spans().map(({ name, status, parentSpanContext }) => [name, status.code, parentSpanContext?.spanId])).toEqual([
    ['chat first', SpanStatusCode.UNSET, run.spanContext().spanId],
    ['execute_tool works', SpanStatusCode.UNSET, run.spanContext().spanId],
    ['execute_tool fails', SpanStatusCode.ERROR, run.spanContext().spanId],
    ['chat first', SpanStatusCode.UNSET, run.spanContext().spanId],
    ['invoke_agent', SpanStatusCode.UNSET, undefined],
  ]);
  expect(first.kind).toBe(SpanKind.CLIENT);
  expect(first.attributes).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.response.finish_reasons': ['tool_use'],
    'gen_ai.usage.input_tokens': 100,
    'gen_ai.usage.output_tokens': 5,
  });
  expect(JSON.stringify(spans().map(({ attributes }) => attributes))).not.toContain('Secret');
});

it.each([
  ['thrown', identity],
  ['an event', errorsAsEvents()],
])('marks the request and the run when a failure is %s', async (_, report) => {
  const { tracer, spans } = inMemoryTracer();
  await all(
    converse(scriptedTransport(apiError(401)), request).pipe(report, traced(tracer, 'first'), errorsAsEvents()),
  );
  expect(spans().map(({ attributes }) => attributes['error.type'])).toEqual(Array(2).fill('authentication_error'));
});

it('ends the open spans when the reader leaves', () => {
  const { tracer, spans } = inMemoryTracer();
  const event$ = converse(scriptedTransport(reply(toolCall('hangs'))), request, { tools });
  event$.pipe(traced(tracer, 'first')).subscribe().unsubscribe();
  expect(spans().map(({ name }) => name)).toEqual(['chat first', 'execute_tool hangs', 'invoke_agent']);
});
