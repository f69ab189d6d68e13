import { concat, from, lastValueFrom, NEVER, of, take, timer } from 'rxjs';
import * as v from 'valibot';
import { z } from 'zod';
import { chat, converse, errorsAsEvents, finalOutput, finalText, stream } from '../../src/index.js';
import { apiError, reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { collect, marbles, request } from '../support/marbles.js';
import { textBlock } from '../support/wire.js';

const tools = [{ name: 't', run: () => 'ran' }];
const run = (replies, options = {}) => converse(scriptedTransport(...replies), request, { tools, ...options });
const cut = (text) => reply(text).slice(0, 3);

describe('finalText', () => {
  it('gives the text of the last reply alone, once, when the run ends', () =>
    marbles(({ cold, expectObservable }) => {
      const slow = [{ name: 't', run: () => cold('---(x|)') }];
      const event$ = run([reply('Let me see.', toolCall('t')), reply(['It is', ' noon'], '.')], { tools: slow });
      expectObservable(event$.pipe(finalText())).toBe('---(a|)', { a: 'It is noon.' });
    }));

  it('joins the parts of a turn that the API paused', () => {
    const replies = [reply('Old', toolCall('t')), reply('One, ', { stop_reason: 'pause_turn' }), reply('two')];
    expect(collect(run(replies).pipe(finalText())).values).toEqual(['One, two']);
  });

  it.each([
    ['words before the JSON', 'Let me search.', '{"n":1}'],
    ['a part of the JSON', '{"n":', '1}'],
  ])('gives `finalOutput` its value when a paused turn holds %s', (_, first, second) => {
    const event$ = run([reply(first, { stop_reason: 'pause_turn' }), reply(second)]);
    expect(collect(event$.pipe(finalOutput({ type: 'object' }))).values).toEqual([{ n: 1 }]);
  });

  it('lets go of the request when the reader leaves', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const body$ = cold('-');
      expectObservable(run([body$]).pipe(finalText()), '^--!').toBe('');
      expectSubscriptions(body$.subscriptions).toBe('^--!');
    }));

  it.each([
    ['an empty reply', reply(), ''],
    ['a stop sequence', reply('One', { stop_reason: 'stop_sequence' }), 'One'],
  ])('takes %s for finished', (_, events, text) =>
    expect(collect(run([events]).pipe(finalText())).values).toEqual([text]),
  );

  it.each([
    ...['max_tokens', 'refusal', 'model_context_window_exceeded', 'new_reason'].map((reason) => [
      reason,
      () => run([reply('Half', { stop_reason: reason })]),
    ]),
    ['max_turns', () => run([reply('Half', toolCall('t'))], { maxTurns: 1 })],
    ['paused', () => run([reply('Half', toolCall('t'))], { approve: () => 'later' })],
    ['stopped', () => run([reply('Old', toolCall('t')), concat(from(cut('Half')), NEVER)], { stop: timer(5) })],
    ['tool_use', () => stream(scriptedTransport(reply('Half', toolCall('t'))), request)],
    [undefined, () => run([reply('Half')]).pipe(take(4))],
  ])('fails on a run that ends with %s, with what arrived', (code, events) => {
    const { values, error } = collect(events().pipe(finalText()));
    expect(values).toEqual([]);
    expect(error).toMatchObject({ name: 'ClaudeError', kind: 'truncated', retryable: false });
    expect(error.code).toBe(code);
    expect(error.partial.content[0]).toEqual(textBlock('Half'));
  });

  it('throws a failure that came as an event', () => {
    const { error } = collect(run([cut('Half')]).pipe(errorsAsEvents(), finalText()));
    expect(error).toMatchObject({ name: 'ClaudeError', kind: 'truncated', partial: { content: [textBlock('Half')] } });
  });

  it('gives the answer to the last prompt of a chat, and never an earlier one', () => {
    const answer = (prompts, ...replies) =>
      collect(of(...prompts).pipe(chat(scriptedTransport(...replies), { ...request, messages: [] }), finalText()));
    expect(answer(['a', 'b'], apiError(401), reply('Two')).values).toEqual(['Two']);
    expect(answer(['a', 'b'], reply('One'), apiError(401))).toMatchObject({ values: [], error: { status: 401 } });
    expect(answer(['a', ' '], reply('One'))).toMatchObject({ values: [], error: { kind: 'config' } });
  });

  it('fails when a complete run is resumed, since no reply comes', () =>
    expect(collect(of({ type: 'done', reason: 'end_turn', usage: {} }).pipe(finalText())).error).toMatchObject({
      kind: 'truncated',
      message: expect.stringContaining('complete already'),
    }));
});

describe('finalOutput', () => {
  const output = (schema, ...parts) => collect(run([reply(toolCall('t')), reply(...parts)]).pipe(finalOutput(schema)));

  describe.each([
    ['zod', z.object({ days: z.array(z.object({ high: z.number().max(60) })) })],
    ['valibot', v.object({ days: v.array(v.object({ high: v.pipe(v.number(), v.maxValue(60)) })) })],
    ['JSON Schema', { properties: { days: { items: { properties: { high: { maximum: 60 } } } } } }],
  ])('with %s', (_, schema) => {
    it('gives the value, in virtual time', () =>
      expect(output(schema, ['{"days":[{"hi', 'gh":20}]}'])).toEqual({
        values: [{ days: [{ high: 20 }] }],
        completed: true,
      }));

    it('names the path that breaks a bound, and carries the reply', () =>
      expect(output(schema, '{"days":[{"high":20},{"high":99}]}').error).toMatchObject({
        name: 'ClaudeError',
        code: 'output_mismatch',
        message: expect.stringContaining('days.1.high: '),
        partial: { content: [{ text: expect.stringContaining('99') }] },
      }));
  });

  it('gives what the schema makes of the value, also when its check is asynchronous', async () => {
    const schema = z.string().transform(async (text) => text.length);
    expect(await lastValueFrom(run([reply('"abc"')]).pipe(finalOutput(schema)))).toBe(3);
  });

  it.each([null, false, 0, ''])('gives the answer %j', (value) =>
    expect(output({}, JSON.stringify(value)).values).toEqual([value]),
  );

  it.each(['{"id":1234567890123456789}', '[1e999]'])('never gives %s with other digits', (text) =>
    expect(output({}, text).error).toMatchObject({ code: 'output_mismatch', partial: { content: [textBlock(text)] } }),
  );

  it.each(['6.02e23', '3.14159265358979323846', '"1234567890123456789"'])('gives %s', (text) =>
    expect(output({}, text).values).toEqual([JSON.parse(text)]),
  );

  it('checks formats', () => expect(output({ format: 'date' }, '"soon"').error.message).toContain('format "date"'));

  it('fails on text that is not JSON', () => expect(output(z.unknown(), 'Sure!').error.message).toContain('not JSON'));

  it('does not take a cut answer that happens to parse', () =>
    expect(output(z.number(), '12', { stop_reason: 'max_tokens' }).error.code).toBe('max_tokens'));

  it.each([
    [{ items: { unevaluatedProperties: false } }, '#/items/unevaluatedProperties'],
    [{ anyOf: [{ $ref: 'https://example.org/a' }] }, '#/anyOf/0/$ref'],
    [{ $ref: '#/parts/a', parts: { a: { pattern: '(?P<a>b)' } } }, '#/parts/a/pattern'],
    [{ minimum: 1, exclusiveMinimum: true }, '#/exclusiveMinimum'],
  ])('refuses %j before a request, since it could check only a part', (schema, pointer) => {
    const transport = scriptedTransport(reply('1'));
    const { error } = collect(converse(transport, request).pipe(finalOutput(schema)));
    expect(error).toMatchObject({ kind: 'config', message: expect.stringContaining(pointer) });
    expect(transport.requests).toEqual([]);
  });
});
