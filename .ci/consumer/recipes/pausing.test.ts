import { defineTool, type State } from 'claude-rx';
import { reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lastValueFrom, NEVER } from 'rxjs';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { durable } from './durable.js';
import { ask, decide } from './later-approval.js';
import { handle } from './page-tool-server.js';
import { ask as askFromPage } from './page-tool.js';
import { request } from './support.js';

it('refunds only after the approval', async () => {
  const transport = scriptedTransport(reply(toolCall('refund', { order: 7 })), reply('Refunded.'));
  const refunded: unknown[] = [];
  const tools = [defineTool({ name: 'refund', run: ({ order }) => refunded.push(order) })];
  const stored = await ask(transport, tools, 'Refund order 7');
  expect(refunded).toEqual([]);
  const state = await decide(transport, tools, stored, 'toolu_refund', true);
  expect([refunded, state.reason]).toEqual([[7], 'end_turn']);
});

it('does not send the mail twice after a crash', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'run-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const transport = scriptedTransport(reply(toolCall('send_mail')), reply('Please check your outbox.'));
  const run = vi.fn(() => NEVER);
  const state$ = durable(join(folder, 'state.json'), transport, request, [{ name: 'send_mail', run }]);

  // Unsubscribing stands for the crash.
  state$.subscribe().unsubscribe();
  await lastValueFrom(state$);
  expect(run).toHaveBeenCalledOnce();
  expect(JSON.stringify(transport.requests[1])).toContain('may or may not have taken effect');
});

describe('a tool that runs in the browser', () => {
  const URL = 'http://127.0.0.1/chat';
  const selects = (...ids: string[]) => reply(...ids.map((id) => toolCall('read_selection', {}, id)));
  afterEach(() => void vi.unstubAllGlobals());

  it('answers each pause from the page, and ends with the state that the server has', async () => {
    const transport = scriptedTransport(selects('a', 'b'), selects('c'), reply('It means good day.'));
    const session: { state?: State } = {};
    vi.stubGlobal('window', { getSelection: () => 'Bonjour' });
    vi.stubGlobal('fetch', (url: string, init: RequestInit) => handle(new Request(url, init), session, transport));

    const state = await lastValueFrom(askFromPage(URL, 'Translate this'));
    expect(state.reason).toBe('end_turn');
    expect(state).toEqual(session.state);
    expect(transport.requests.slice(1).map(({ messages }) => messages.at(-1)?.content)).toMatchObject([
      [
        { tool_use_id: 'a', content: 'Bonjour' },
        { tool_use_id: 'b', content: 'Bonjour' },
      ],
      [{ tool_use_id: 'c', content: 'Bonjour' }],
    ]);
  });

  it('takes a result once, and only for a call that waits', async () => {
    const transport = scriptedTransport(selects('a'), reply('Done'));
    const session = {};
    const statuses: number[] = [];
    for (const body of [
      '{"prompt":"Hi"}',
      'Hi',
      '{"results":{"b":""}}',
      '{"results":{"a":""}}',
      '{"results":{"a":""}}',
    ]) {
      statuses.push((await handle(new Request(URL, { method: 'POST', body }), session, transport)).status);
    }
    expect(statuses).toEqual([200, 400, 409, 200, 409]);
    expect(transport.requests).toHaveLength(2);
  });
});
