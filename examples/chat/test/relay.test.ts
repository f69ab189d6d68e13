// The app with a key, as it would run against the API. Each test plays the API's part, event by event.
import { reply, toolCall } from 'claude-rx/testing';
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { get, type IncomingMessage, type OutgoingHttpHeaders } from 'node:http';
import { join } from 'node:path';
import { after, afterEach, beforeEach, test } from 'node:test';
import type { Page } from 'playwright-core';
import { startApp, type App } from './app.js';
import { expectIdle, expectText, launchBrowser, press, send } from './browser.js';
import { startUpstream, type Exchange, type Upstream } from './upstream.js';

const KEY = 'sk-ant-dummy-key-for-tests';
const NOTE = toolCall('save_note', { title: 'Milk', text: 'Buy some' });
// Playwright's own waits give up by themselves. A wait for the upstream does not.
const BOUNDED = { timeout: 60_000 };
const browser = await launchBrowser();
let upstream: Upstream;
let app: App;
let page: Page;

beforeEach(async () => {
  upstream = await startUpstream();
  app = await startApp({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: upstream.url });
  page = await browser.newPage();
  await page.goto(app.url);
});
afterEach(async () => {
  await page.close();
  await app.stop();
  upstream.stop();
});
after(() => browser.close());

async function ask(prompt: string): Promise<Exchange> {
  await send(page, prompt);
  return upstream.next();
}

/** The events of a reply up to its first delta. */
const begin = (...parts: Parameters<typeof reply>): ReturnType<typeof reply> => reply(...parts).slice(0, 3);

test('shows text as it streams, then the usage', async () => {
  const events = reply(['Hello', ' there']);
  const exchange = await ask('Hi');
  exchange.emit(events.slice(0, 3));
  await expectText(page, 'Hello');
  exchange.emit(events.slice(3));
  await expectText(page, 'Hello there');
  await expectText(page, '10 tokens in · 5 out');
  assert.equal(await page.getByText('This is a replay').count(), 0);
});

test('shows the input of a call while it is written', async () => {
  const deltas = [{ type: 'input_json_delta', partial_json: '{"title": "Half a tit' } as const];
  (await ask('Note this')).emit(begin({ ...NOTE, deltas }));
  const card = page.getByRole('group', { name: 'save_note' });
  await expectText(card, 'Half a tit');
  await expectText(card, 'writing');
});

test('runs a call only once it is approved', async () => {
  const notes = join(app.folder, 'notes.md');
  (await ask('Note this')).emit(reply(NOTE));
  await expectText(page, 'awaiting approval');
  assert.equal(existsSync(notes), false);
  await press(page, 'Approve');
  await expectText(page, 'done');
  assert.equal(await readFile(notes, 'utf8'), '## Milk\n\nBuy some\n\n');
});

test('tells the model of a denied call, and does not run it', async () => {
  (await ask('Note this')).emit(reply(NOTE));
  await press(page, 'Deny');
  assert.match(JSON.stringify((await upstream.next()).body.messages.at(-1)), /denied.*"is_error":true/);
  await expectText(page, 'The user denied this call.');
  assert.equal(existsSync(join(app.folder, 'notes.md')), false);
});

test('Stop closes the request, and a new prompt continues the history', BOUNDED, async () => {
  const first = await ask('Tell a story');
  first.emit(begin('Once upon'));
  await expectText(page, 'Once upon');
  await press(page, 'Stop');
  await first.closed;
  await expectText(page, 'Stopped.');

  const second = await ask('Go on');
  assert.deepEqual(second.body.messages, [
    { role: 'user', content: 'Tell a story' },
    { role: 'assistant', content: [{ type: 'text', text: 'Once upon' }] },
    { role: 'user', content: 'Go on' },
  ]);
  second.emit(reply('a time'));
  await expectText(page, 'a time');
});

test('a prompt sent with Enter interrupts the reply under way', BOUNDED, async () => {
  const first = await ask('Tell a story');
  await page.getByLabel('Prompt').fill('No, a poem');
  await page.getByLabel('Prompt').press('Enter');
  await first.closed;
  (await upstream.next()).emit(reply('Roses are red'));
  await expectText(page, 'Roses are red');
  assert.deepEqual(await page.locator('.user').allTextContents(), ['Tell a story', 'No, a poem']);
});

test('shows the progress of a tool, and Stop cancels it', async () => {
  (await ask('Count')).emit(reply(toolCall('countdown', { seconds: 600 })));
  await expectText(page, 'running');
  await expectText(page, /^\d+ s left$/);
  await press(page, 'Stop');
  await expectText(page, 'cancelled');
  assert.match(JSON.stringify((await ask('Never mind')).body.messages.at(-2)), /"tool_use_id":"toolu_countdown"/);
});

test('shows a retry until it is answered', async () => {
  (await ask('Hi')).fail(529, 'Overloaded');
  await expectText(page, /Overloaded\. Retry 1 in/);
  (await upstream.next()).emit(reply('Back again'));
  await expectText(page, 'Back again');
  assert.equal(await page.getByText('Overloaded').count(), 0);
});

test('shows an error, and goes on after it', async () => {
  (await ask('Hi')).fail(403, 'Not allowed');
  await expectText(page.getByRole('log'), 'The request failed. Not allowed (403)');
  (await ask('Again')).emit(reply('Hello'));
  await expectText(page, 'Hello');
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('shows HTML from the model as text', async () => {
  const html = '<img src="x" onerror="document.title = 1"><b>bold</b>';
  (await ask('Hi')).emit(reply(html, toolCall('save_note', { title: html, text: '' })));
  await expectText(page, 'awaiting approval');
  assert.equal(await page.getByText(html, { exact: true }).count(), 2);
  assert.equal(await page.locator('img, b').count(), 0);
});

test('keeps the key from the page, even when an error quotes it', async () => {
  const network = await page.context().newCDPSession(page);
  const received: Promise<string>[] = [];
  // Playwright gives the body of a response only when it ends, and the event stream never does.
  network.on('Network.dataReceived', ({ data = '' }) => received.push(Promise.resolve(atob(data))));
  network.on('Network.responseReceived', ({ requestId, response }) => {
    if (response.mimeType !== 'text/event-stream') return;
    received.push(network.send('Network.streamResourceContent', { requestId }).then((got) => atob(got.bufferedData)));
  });
  page.on('response', (response) => {
    received.push(response.allHeaders().then(JSON.stringify));
    if (response.status() === 200 && !response.url().endsWith('/events')) received.push(response.text());
  });
  await network.send('Network.enable');
  await page.reload();

  const exchange = await ask('Hi');
  assert.equal(exchange.headers['x-api-key'], KEY);
  exchange.fail(401, `Bad key ${KEY}`);
  await page.getByRole('alert').waitFor();
  const traffic = (await Promise.all(received)).join('');
  for (const seen of ['<chat-page>', '"suggestions"', 'Bad key']) assert.ok(traffic.includes(seen), seen);
  assert.ok(!traffic.includes(KEY));
});

test('closing the tab closes the upstream request', BOUNDED, async () => {
  const exchange = await ask('Tell a story');
  exchange.emit(begin('Once upon'));
  await expectText(page, 'Once upon');
  assert.equal(await Promise.race([exchange.closed, 'still open']), 'still open');
  await page.close();
  await exchange.closed;
});

test('gives each tab its own chat', async () => {
  (await ask('First tab')).emit(reply('One'));
  await expectText(page, 'One');
  const other = await browser.newPage();
  await other.goto(app.url);
  await send(other, 'Second tab');
  assert.deepEqual((await upstream.next()).body.messages, [{ role: 'user', content: 'Second tab' }]);
  await other.close();
});

test('says so when the server goes away', async () => {
  (await ask('Hi')).emit(begin('Hello'));
  await expectText(page, 'Hello');
  await app.stop();
  await expectText(page, /The connection to the server is lost/);
  await expectIdle(page);
  assert.ok(await page.getByRole('button', { name: 'Send' }).isDisabled());
});

test('refuses other origins and host names', async () => {
  const statusWith = async (headers: OutgoingHttpHeaders): Promise<number | undefined> => {
    const [response] = (await once(get(`${app.url}/api/settings`, { headers }), 'response')) as [IncomingMessage];
    return response.resume().statusCode;
  };
  assert.equal(await statusWith({ origin: app.url }), 200);
  assert.equal(await statusWith({ origin: 'http://other.test' }), 403);
  assert.equal(await statusWith({ host: 'localhost.other.test' }), 403);
  assert.equal(await statusWith({ 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': 'image' }), 403);
});

test('refuses a bad body, an unknown chat and a second reader', async () => {
  const post = (path: string, body: object): Promise<Response> =>
    fetch(`${app.url}/api/chats/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  const events = await fetch(`${app.url}/api/chats/open/events`);
  assert.equal((await post('open/prompt', { text: ' ' })).status, 400);
  assert.equal((await post('open/approval', { callId: 'toolu_1', approved: 'yes' })).status, 400);
  assert.equal((await post('unknown/prompt', { text: 'Hi' })).status, 404);
  assert.equal((await fetch(events.url)).status, 409);
  await events.body?.cancel();
});
