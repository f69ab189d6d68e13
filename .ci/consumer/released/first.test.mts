// Programs that pass on the first release, and so must pass on every later one. Add, but never edit.
import { accumulate, chat, converse, defineTool, ofType, text, toMessages } from 'claude-rx';
import { apiError, outline, reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { lastValueFrom, of, toArray, type Observable } from 'rxjs';

const all = <Value,>(value$: Observable<Value>) => lastValueFrom(value$.pipe(toArray()));
const request = { model: 'any', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] } as const;
const tools = [defineTool({ name: 'clock', run: () => 'Noon' })];
const script = () => scriptedTransport(reply(toolCall('clock')), reply(['It is ', 'noon']));

it('runs a tool unasked, with the same whole events', async () => {
  const types = ['turn_start', 'tool_approval', 'tool_start', 'tool_progress', 'tool_end', 'done'] as const;
  const call = { id: 'toolu_clock', name: 'clock' };
  expect(await all(converse(script(), request, { tools }).pipe(ofType(...types)))).toEqual([
    { type: 'turn_start', turn: 1, messages: request.messages },
    { type: 'tool_start', ...call, input: {} },
    { type: 'tool_end', ...call, result: { type: 'tool_result', tool_use_id: call.id, content: 'Noon' } },
    { type: 'turn_start', turn: 2 },
    { type: 'done', reason: 'end_turn', usage: { input_tokens: 20, output_tokens: 10 } },
  ]);
  expect(await all(converse(script(), request, { tools }).pipe(text()))).toEqual(['It is ', 'noon']);
});

it('asks `approve` about a tool that says nothing of approval', async () => {
  const state = await lastValueFrom(converse(script(), request, { tools, approve: () => false }).pipe(accumulate()));
  expect(toMessages(state)[2].content).toMatchObject([{ is_error: true, content: 'The user denied this call.' }]);
});

it('sends what `prepare` returns, and retries', async () => {
  const transport = scriptedTransport(apiError(529, { retryAfterMs: 1 }), reply('Hello'));
  const event$ = converse(transport, request, { prepare: (sent, { turn }) => ({ ...sent, system: `Turn ${turn}` }) });
  expect(await all(event$.pipe(outline('retry', 'done')))).toEqual(['retry 1', 'done end_turn']);
  expect(transport.requests.map(({ system }) => system)).toEqual(['Turn 1', 'Turn 1']);
});

it('keeps the history of a chat', async () => {
  const transport = scriptedTransport(reply('One'), reply('Two'));
  await all(of('Count', 'Go on').pipe(chat(transport, { model: 'any', max_tokens: 100 })));
  expect(transport.requests.map(({ messages }) => messages.length)).toEqual([1, 3]);
});
