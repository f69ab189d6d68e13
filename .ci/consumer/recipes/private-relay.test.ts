import { converse, fromRelay, initialState, subagent, text, type Tool, type Transport } from 'claude-rx';
import { apiError, outline, reply, scriptedTransport, thinking, toolCall } from 'claude-rx/testing';
import { concat, firstValueFrom, from, NEVER, throwError } from 'rxjs';
import { afterEach, expect, it, vi } from 'vitest';
import { relay, type Session } from './private-relay.js';
import { all, request } from './support.js';

const URL = 'http://127.0.0.1/chat';
const SECRET = 'secret';
const post = (body: string) => ({ method: 'POST', body });

/** Connects `fetch` to the relay, and returns the server's session. */
function startRelay(transport: Transport, tools: Tool[] = [], state = initialState): Session {
  const session = { state, isRunning: false };
  vi.stubGlobal('fetch', async (url: string, init: RequestInit) => {
    const response = await relay(new Request(url, init), session, transport, tools);
    // As a real server does, cancel the body when the page disconnects.
    const body = response.body?.pipeThrough(new TransformStream(), init.signal ? { signal: init.signal } : {});
    return new Response(body, response);
  });
  return session;
}

afterEach(() => void vi.unstubAllGlobals());

/** A conversation that has the secret in every place but the text of its answer. */
function startSecretRelay() {
  const child = scriptedTransport(reply(`${SECRET} of the sub-agent`));
  const tools = [
    { name: 'lookup', run: () => `${SECRET} result` },
    { name: 'broken', run: () => throwError(() => new Error(`${SECRET} failure`)) },
    { name: 'delegate', run: () => converse(child, request).pipe(subagent()) },
  ];
  const citation = { cited_text: `${SECRET} source` };
  const transport = scriptedTransport(
    apiError(529, { message: `${SECRET} retry`, retryAfterMs: 1 }),
    reply(thinking(`${SECRET} thought`), ...tools.map(({ name }) => toolCall(name, { query: `${SECRET} input` }))),
    reply(
      { block: { type: 'web_search_tool_result', content: `${SECRET} search` } },
      { block: { type: 'text', text: 'It ', citations: [citation] }, deltas: [{ type: 'citations_delta', citation }] },
      ['ships ', 'today.'],
    ),
    reply('You are welcome.'),
  );
  const messages = [{ role: 'user', content: `${SECRET} history` }] as const;
  return { transport, session: startRelay(transport, tools, { ...initialState, messages }) };
}

it('sends the page no history, thinking, citation, tool input or tool result', async () => {
  const { session } = startSecretRelay();
  const sent = await (await fetch(URL, post('Where is my order?'))).text();
  expect(sent).toContain('today.');
  expect(sent).not.toContain(SECRET);
  for (const kept of ['history', 'thought', 'input', 'result', 'failure', 'of the sub-agent', 'search', 'source']) {
    expect(JSON.stringify(session.state)).toContain(`${SECRET} ${kept}`);
  }
});

it('gives the page the answer and the progress of tools, and remembers the conversation', async () => {
  const { transport } = startSecretRelay();
  const events = await all(fromRelay(URL, post('Where is my order?')));
  expect(await all(from(events).pipe(text()))).toEqual(['It ', 'ships ', 'today.']);
  expect(events.flatMap((event) => (event.type === 'tool_end' ? event.result.is_error : []))).toEqual([
    false,
    true,
    false,
  ]);
  expect(events.at(-1)).toMatchObject({ type: 'done', reason: 'end_turn' });

  expect(await all(fromRelay(URL, post('Thanks')).pipe(text()))).toEqual(['You are welcome.']);
  expect(JSON.stringify(transport.requests.at(-1))).toMatch(/secret history.*secret result.*today.*Thanks/);
});

it('tells the page of a failure, without its message or the partial reply', async () => {
  const failure$ = throwError(() => apiError(500, { message: `${SECRET} message` }));
  const session = startRelay(scriptedTransport(concat(reply(thinking(SECRET), { cut: true }), failure$)));
  expect(await all(fromRelay(URL, post('Hi')))).toEqual([
    { type: 'error', error: { kind: 'api', retryable: true, message: 'The answer failed' } },
  ]);
  expect(session.state.error?.message).toContain(SECRET);
});

it('answers one prompt at a time, and takes the next one after the page has left', async () => {
  const transport = scriptedTransport(concat(reply('Once', { cut: true }), NEVER), reply('Hello'));
  const session = startRelay(transport);
  const page = fromRelay(URL, post('A story')).subscribe();
  await vi.waitFor(() => expect(session.state.reply).toBeDefined());
  await expect(firstValueFrom(fromRelay(URL, post('Hi')))).rejects.toMatchObject({ status: 409 });
  expect((await fetch(URL, post(' '))).status).toBe(400);

  page.unsubscribe();
  await vi.waitFor(() => expect(session.isRunning).toBe(false));
  expect(transport.subscriptions[0].unsubscribedFrame).not.toBe(Infinity);
  expect(await all(fromRelay(URL, post('Hi')).pipe(outline('done')))).toEqual(['done end_turn']);
});
