// Programs that pass on the second release, and so must pass on every later one. Add, but never edit.
import { accumulate, converse, defineTool, finalOutput, finalText, outputFormat, type State } from 'claude-rx';
import { paced } from 'claude-rx/bulk';
import { reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { concat, lastValueFrom, NEVER, Subject, tap } from 'rxjs';
import { z } from 'zod';

const settings = { model: 'any', max_tokens: 100 };
const request = { ...settings, messages: [{ role: 'user', content: 'Hi' }] } as const;

it('gives the final text and a typed value, through a paced transport', async () => {
  const Advice = z.object({ umbrella: z.boolean() });
  const transport = paced(scriptedTransport(reply('Hello'), reply('{"umbrella":true}')));
  expect(await lastValueFrom(converse(transport, request).pipe(finalText()))).toBe('Hello');
  const advised$ = converse(transport, { ...request, output_config: { format: outputFormat(Advice) } });
  expect(await lastValueFrom(advised$.pipe(finalOutput(Advice)))).toEqual({ umbrella: true });
});

it.each([
  ['with an approval', { approve: () => true }],
  ['with no `approve`', {}],
])('pauses at `later`, and runs the call when it is resumed %s', async (_, options) => {
  const transport = scriptedTransport(reply(toolCall('refund')), reply('Refunded'));
  const ids: string[] = [];
  const tools = [defineTool({ name: 'refund', run: (_input, { id }) => ids.push(id) })];
  const paused = await lastValueFrom(
    converse(transport, request, { tools, approve: () => 'later' }).pipe(accumulate()),
  );
  expect([paused.reason, ids]).toEqual(['paused', []]);

  const resume: State = JSON.parse(JSON.stringify(paused));
  const state = await lastValueFrom(
    converse(transport, settings, { ...options, tools, resume }).pipe(accumulate(resume)),
  );
  expect([state.reason, ids]).toEqual(['end_turn', ['toolu_refund']]);
});

it('stops in a reply, and sends the request again when it is resumed', async () => {
  const transport = scriptedTransport(concat(reply('Once', { cut: true }), NEVER), reply('Once upon a time'));
  const stop = new Subject<void>();
  const stopAtText = tap<State>(({ reply }) => reply?.content[0]?.text && stop.next());
  const resume = await lastValueFrom(converse(transport, request, { stop }).pipe(accumulate(), stopAtText));
  expect(resume.reason).toBe('stopped');
  expect(await lastValueFrom(converse(transport, settings, { resume }).pipe(finalText()))).toBe('Once upon a time');
  expect(transport.requests[1]).toEqual(transport.requests[0]);
});
