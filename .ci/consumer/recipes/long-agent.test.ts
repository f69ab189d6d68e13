import type { MessageRequest, State } from 'claude-rx';
import { reply, toolCall } from 'claude-rx/testing';
import { json } from 'node:stream/consumers';
import { lastValueFrom, takeWhile } from 'rxjs';
import { expect, it } from 'vitest';
import { longAgent } from './long-agent.js';
import { KEY, refuses, sendsJson, serve, stored, streams } from './support.js';

// The synthetic API counts one token for each character of the history.
const CONTEXT_WINDOW = 10_000;
const COMPACT_ABOVE = 6000;
const PAGE = 'x'.repeat(2000);
const tools = [{ name: 'read', run: () => PAGE }];
const usage = { iterations: [{ type: 'message', input_tokens: 10, output_tokens: 5 }] };

const summary = (content: string | null) =>
  reply(
    { block: { type: 'compaction', content: null }, deltas: [{ type: 'compaction_delta', content }] },
    { stop_reason: 'compaction' },
  );

/** An agent whose model reads `pages` pages, one in each turn, and answers from then on. */
async function reader(pages: number, summaryText: string | null = 'Some pages were read.') {
  const sent: MessageRequest[] = [];
  const betas = new Set<unknown>();
  let pagesRead = 0;
  const baseUrl = await serve(async (incoming, response) => {
    const body = (await json(incoming)) as MessageRequest;
    const input_tokens = JSON.stringify(body.messages).length;
    betas.add(incoming.headers['anthropic-beta']);
    if (incoming.url?.endsWith('/count_tokens')) return sendsJson({ input_tokens })(response);
    sent.push(body);
    if (input_tokens > CONTEXT_WINDOW) return refuses(400, 'invalid_request_error')(response);
    if (body.compaction) return streams(summary(summaryText))(response);
    const content = pagesRead < pages ? toolCall('read', {}, `page_${++pagesRead}`) : 'Finished';
    streams(reply(content, { usage }))(response);
  });
  return { ask: longAgent({ apiKey: KEY, baseUrl }, tools, COMPACT_ABOVE), sent, betas };
}

it('reads six times the context window in one run, and keeps the state small', async () => {
  const { ask, sent, betas } = await reader(31);
  const state = await lastValueFrom(ask('Read the book'));

  expect(state.reason).toBe('end_turn');
  expect([...betas]).toEqual(['compact-2026-09-04']);
  const compactions = sent.filter(({ compaction }) => compaction);
  expect(compactions).toHaveLength(10);
  expect(compactions[0].compaction).toEqual({ type: 'summarize', instructions: expect.any(String) });
  expect(sent[sent.indexOf(compactions[0]) + 1].messages).toEqual([
    { role: 'assistant', content: [{ type: 'compaction', content: 'Some pages were read.' }] },
  ]);
  expect(Object.keys(state.calls)).toEqual(['page_31']);
  expect(state.usage).toMatchObject({ output_tokens: 5 * sent.length, iterations: { length: 2 } });
  expect(JSON.stringify(state).length).toBeLessThan(3 * PAGE.length);
});

it('continues from a state that was stored just after its calls were dropped', async () => {
  const { ask, sent } = await reader(3);
  const isCompacted = ({ messages }: State) => messages[0].role === 'assistant';
  const compacted = await lastValueFrom(ask('Read the book').pipe(takeWhile((state) => !isCompacted(state), true)));
  expect(compacted.calls).toEqual({});

  expect((await lastValueFrom(ask('Who wrote it?', stored(compacted)))).reason).toBe('end_turn');
  expect(sent.at(-1)?.messages).toMatchObject([{ content: [{ type: 'compaction' }] }, { content: 'Who wrote it?' }]);
});

it('keeps the history and the calls when the API gives no summary', async () => {
  const { ask, sent } = await reader(3, null);
  const state = await lastValueFrom(ask('Read the book'));
  expect([state.reason, Object.keys(state.calls).length]).toEqual(['end_turn', 3]);
  expect(state.messages[0].content).toBe('Read the book');
  expect(sent.filter(({ compaction }) => compaction)).toHaveLength(1);
});
