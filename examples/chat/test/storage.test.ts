// What outlives a reload and a crash, and what several tabs can do to it.
import { reply, toolCall } from 'claude-rx/testing';
import assert from 'node:assert/strict';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Request } from 'playwright-core';
import { expectTyped, expectIdle, expectText, press, send, shown, until } from './browser.js';
import { begin, NOTE, SAVED_NOTE, scenario } from './scenario.js';

const INTERRUPTED = 'The answer failed before it was complete. The server was interrupted';

scenario('a reload brings back the chat, a waiting approval and the typed text', async ({ page, ask, notes }) => {
  (await ask('Note this')).emit(reply('May I?', NOTE));
  await expectText(page, 'Allow this call?');
  await page.getByLabel('Prompt').fill('  Half a\nthought');
  await page.reload();
  await expectText(page, 'Allow this call?');
  assert.deepEqual(await shown(page), ['Note this', 'May I?']);
  await expectTyped(page, '  Half a\nthought');
  await press(page, 'Approve');
  await expectText(page, 'done');
  assert.equal(notes(), SAVED_NOTE);
});

scenario('a reply goes on across a reload', async ({ page, ask }) => {
  const events = reply(['Once upon', ' a time']);
  const exchange = await ask('Tell a story');
  exchange.emit(events.slice(0, 3));
  await expectText(page, 'Once upon');
  await page.reload();
  await expectText(page, 'Once upon');
  exchange.emit(events.slice(3));
  await expectText(page, 'Once upon a time');
  await expectText(page, '10 tokens in · 5 out');
});

scenario('an approval outlives a crash of the server', async ({ app, upstream, page, ask, notes }) => {
  (await ask('Note this')).emit(reply(NOTE));
  await expectText(page, 'Allow this call?');
  await app.crash();
  await app.restart();
  await press(page, 'Approve');
  assert.equal((await upstream.next()).body.messages.length, 3);
  assert.equal(notes(), SAVED_NOTE);
});

scenario(
  'a reply that a crash cut comes back marked, and can be asked for again',
  async ({ app, upstream, page, ask, chatFile }) => {
    (await ask('Tell a story')).emit(begin('Once upon'));
    await until(async () => (await readFile(chatFile(), 'utf8')).includes('Once upon'));
    await app.crash();
    await expectText(page, /The server does not answer/);
    await expectIdle(page);
    await app.restart();
    await expectText(page, INTERRUPTED);
    assert.deepEqual(await shown(page), ['Tell a story', 'Once upon', INTERRUPTED]);

    await press(page, 'Try again');
    const again = await upstream.next();
    assert.deepEqual(again.body.messages, [{ role: 'user', content: 'Tell a story' }]);
    again.emit(reply('The end'));
    await expectText(page, 'The end');
    assert.deepEqual(await shown(page), ['Tell a story', 'The end']);
  },
);

scenario('a call that ran during a crash is not run again', async ({ app, upstream, page, ask }) => {
  (await ask('Count')).emit(reply(toolCall('countdown', { seconds: 600 })));
  await expectText(page, 'running');
  await app.crash();
  await app.restart();
  await expectText(page, 'It had started, so it may have taken effect.');
  await press(page, 'Try again');
  assert.match(JSON.stringify((await upstream.next()).body.messages.at(-1)), /may or may not have taken effect/);
});

scenario('opens a synthetic chat of version 1', async ({ upstream, page, chatFile, notes }) => {
  await mkdir(dirname(chatFile()));
  await writeFile(chatFile(), await readFile(new URL('../../test/chat-v1.json', import.meta.url)));
  await page.reload();
  await expectText(page, 'Allow this call?');
  assert.deepEqual(await shown(page), [
    ...['Tell a story', 'Once upon', 'Stopped.'],
    ...['A bad one', 'The answer failed before it was complete. Not this (HTTP 400)'],
    ...['Note this', 'Mended a history that the API refused: left out the prompt "A bad one"'],
  ]);
  assert.deepEqual(await page.locator('.status').allTextContents(), ['denied', 'awaiting approval']);
  await press(page, 'Approve');
  await upstream.next();
  assert.equal(notes(), SAVED_NOTE);
});

scenario('names a file that it cannot read, and does not write over it', async ({ page, chatFile }) => {
  await mkdir(dirname(chatFile()));
  for (const content of ['{"version":1,"sta', '{"version":2}']) {
    await writeFile(chatFile(), content);
    await page.reload();
    await expectText(page, /^The chat cannot be loaded.*\.json cannot be read/);
    await send(page, 'Hi');
    await expectText(page, /^The prompt did not go through.*\.json cannot be read/);
    assert.equal(await readFile(chatFile(), 'utf8'), content);
  }
});

scenario('keeps a prompt for a stored state that the library cannot resume', async ({ page, chatFile }) => {
  const state = { busy: false, messages: [{ role: 'nobody', content: 'Hi' }], calls: {}, usage: {} };
  await mkdir(dirname(chatFile()));
  await writeFile(chatFile(), JSON.stringify({ version: 1, state, past: [], covered: 0 }));
  await send(page, 'Precious');
  await expectText(page, /^The prompt did not go through/);
  await expectTyped(page, 'Precious');
});

scenario('runs no call that it cannot store', async ({ page, ask, chatFile, notes }) => {
  (await ask('Note this')).emit(reply(NOTE));
  await expectText(page, 'Allow this call?');
  await mkdir(`${chatFile()}.tmp`);
  await press(page, 'Approve');
  await expectText(page, /cannot be written/);
  assert.equal(notes(), '');
  await rm(`${chatFile()}.tmp`, { recursive: true });
  await press(page, 'Approve');
  await expectText(page, 'done');
});

scenario('holds no connection while it is idle or waits for an approval', async ({ page, ask }) => {
  const open = new Set<Request>();
  page.on('request', (request) => open.add(request));
  page.on('requestfinished', (request) => open.delete(request));
  page.on('requestfailed', (request) => open.delete(request));
  const expectSilence = async () => {
    await until(() => open.size === 0);
    await assert.rejects(page.waitForRequest('**', { timeout: 2500 }));
    assert.equal(open.size, 0);
  };
  await page.reload();
  await page.getByRole('heading', { level: 2 }).waitFor();
  await expectSilence();

  const exchange = await ask('Note this');
  await expectText(page, 'Note this');
  await until(() => open.size === 1);
  exchange.emit(reply(NOTE));
  await expectText(page, 'Allow this call?');
  await until(() => open.size === 0);
  // The snapshot that follows each stream may still be due.
  await page.waitForTimeout(500);
  await expectSilence();
});

scenario('Send and Stop work in six tabs, each in the middle of a reply of its own', async ({ ask, openTab }) => {
  const runs = [];
  for (let number = 1; number <= 6; number++) {
    const tab = await openTab();
    const exchange = await ask(`Tab ${number}`, tab);
    assert.deepEqual(exchange.body.messages, [{ role: 'user', content: `Tab ${number}` }]);
    runs.push({ tab, exchange });
  }
  for (const { tab, exchange } of runs) {
    exchange.emit(begin('Once upon'));
    await expectText(tab, 'Once upon');
    await press(tab, 'Stop');
    await exchange.closed;
    await expectText(tab, 'Stopped.');
  }
});

scenario('a second tab on the chat cannot run a call again', async ({ upstream, page, ask, openTab, notes }) => {
  (await ask('Note this')).emit(reply(NOTE));
  await expectText(page, 'Allow this call?');
  const other = await openTab(page.url());
  await expectText(other, 'Allow this call?');
  // The other tab must still show the question when it answers.
  await other.route('**/events', (route) => route.abort());
  await press(page, 'Approve');
  (await upstream.next()).emit(reply('Saved'));
  await expectIdle(page);
  await expectText(page, 'Saved');
  await press(other, 'Approve');
  await expectText(other, 'The approval did not go through. This call has been answered already');
  await other.unroute('**/events');
  await expectText(other, 'Saved');
  assert.equal(notes(), SAVED_NOTE);
});

scenario('takes one of many approvals that arrive together', async ({ upstream, page, ask, post, notes }) => {
  (await ask('Note this')).emit(reply(NOTE));
  await expectText(page, 'Allow this call?');
  const approve = () => post('approval', { callId: 'toolu_save_note', approved: true });
  assert.deepEqual((await Promise.all([approve(), approve(), approve()])).sort(), [204, 409, 409]);
  await upstream.next();
  assert.equal(notes(), SAVED_NOTE);
});
