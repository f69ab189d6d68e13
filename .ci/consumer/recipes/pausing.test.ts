import type { State } from 'claude-rx';
import { apiError, reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lastValueFrom, NEVER } from 'rxjs';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { durable } from './durable.js';
import { refundDesk } from './later-approval.js';
import { handle } from './page-tool-server.js';
import { ask as askFromPage } from './page-tool.js';
import { request, stored } from './support.js';

describe('an approval in a later request', () => {
  const refunds = (order: number, dollars: number) => toolCall('refund', { order, dollars }, `order_${order}`);

  async function pausedDesk(...calls: ReturnType<typeof refunds>[]) {
    const transport = scriptedTransport(reply(...calls), reply('Done.'));
    const payBack = vi.fn(async (order: number, dollars: number) => `Paid ${dollars} for ${order}`);
    const desk = refundDesk(transport, payBack);
    const state = stored(await desk.say('Refund my orders'));
    expect(state.reason).toBe('paused');
    return { desk, state, paid: payBack.mock.calls, sent: () => JSON.stringify(transport.requests[1].messages) };
  }

  it('pays a small refund at once, and each large one only after its own approval', async () => {
    const { desk, state, paid } = await pausedDesk(refunds(1, 5), refunds(2, 50), refunds(3, 60));
    expect(paid.map(([order]) => order)).toEqual([1]);
    const second = stored(await desk.decide(state, 'order_3', true));
    expect([paid.map(([order]) => order), second.reason]).toEqual([[1, 3], 'paused']);
    const last = await desk.decide(second, 'order_2', true);
    expect([paid.map(([order]) => order), last.reason]).toEqual([[1, 3, 2], 'end_turn']);
  });

  it('does not pay again when the request after the payment fails', async () => {
    const transport = scriptedTransport(reply(refunds(1, 50)), apiError(401), reply('Done.'));
    const payBack = vi.fn(async () => 'Paid');
    const desk = refundDesk(transport, payBack);
    const failed = stored(await desk.decide(stored(await desk.say('Refund it')), 'order_1', true));
    const last = await desk.decide(failed, 'order_1', true);
    expect([failed.error?.status, last.reason, payBack.mock.calls.length]).toEqual([401, 'end_turn', 1]);
  });

  it('tells the model why a call was denied', async () => {
    const { desk, state, paid, sent } = await pausedDesk(refunds(1, 50));
    await desk.decide(state, 'order_1', { deny: 'Past 30 days' });
    expect(paid).toEqual([]);
    expect(sent()).toContain('Past 30 days');
  });

  it('cancels the waiting call when the user sends another message', async () => {
    const { desk, state, paid, sent } = await pausedDesk(refunds(1, 50));
    const last = await desk.say('Never mind', state);
    expect([paid, last.calls.order_1.status, last.reason]).toEqual([[], 'cancelled', 'end_turn']);
    expect(sent()).toMatch(/Refund my orders.*cancelled.*Never mind/);
  });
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

  it('continues the conversation with a second prompt', async () => {
    const transport = scriptedTransport(reply('Hello'), selects('a'), reply('It means good day.'));
    const session: { state?: State } = {};
    vi.stubGlobal('window', { getSelection: () => 'Bonjour' });
    vi.stubGlobal('fetch', (url: string, init: RequestInit) => handle(new Request(url, init), session, transport));

    const first = await lastValueFrom(askFromPage(URL, 'Hi'));
    expect(await lastValueFrom(askFromPage(URL, 'Translate this', first))).toEqual(session.state);
    expect(transport.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5]);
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
