// Actions on a slow or broken connection, the replay banner, and the notices of errors.
import { reply } from 'claude-rx/testing';
import assert from 'node:assert/strict';
import type { Page, Route } from 'playwright-core';
import { expectIdle, expectText, expectTyped, press, send, shown, until } from './browser.js';
import { NOTE, SAVED_NOTE, scenario } from './scenario.js';

const REPLAY = 'This is a replay.';

/** Holds back each prompt's POST until the returned function says what to do with it. */
async function holdPrompts(page: Page): Promise<(handle: (route: Route) => Promise<void>) => void> {
  let release: (handle: (route: Route) => Promise<void>) => void;
  const released = new Promise<(route: Route) => Promise<void>>((resolve) => (release = resolve));
  await page.route('**/prompt', async (route) => (await released)(route));
  return (handle) => release(handle);
}

async function loseResponse(route: Route): Promise<void> {
  await route.fetch();
  await route.abort();
}

function expectPrompts(page: Page, prompts: readonly string[]): Promise<void> {
  return until(async () => (await page.locator('.user').allTextContents()).join('|') === prompts.join('|'));
}

scenario('sends each prompt as it was typed, at once or to a slow server', async ({ page }) => {
  await page.keyboard.type('aa1\nbb2\n');
  await expectPrompts(page, ['aa1', 'bb2']);

  const release = await holdPrompts(page);
  await page.keyboard.type('ee4\nff5\nff5\ngg');
  await expectText(page, 'Sending: ee4');
  release((route) => route.continue());
  await expectPrompts(page, ['aa1', 'bb2', 'ee4', 'ff5', 'ff5']);
  await expectTyped(page, 'gg');
});

scenario('puts a failed prompt back in the box, in order with those after it', async ({ page }) => {
  const release = await holdPrompts(page);
  await page.keyboard.type('One\nTwo\nThr');
  release((route) => (route.request().postDataJSON().text === 'One' ? route.abort() : route.continue()));
  await expectText(page, /^The prompt did not go through/);
  await page.keyboard.type('ee');
  await expectTyped(page, 'One\nTwo\nThree');
  await page.reload();
  await page.getByRole('heading', { level: 2 }).waitFor();
});

scenario('a reload keeps a prompt that has not reached the server', async ({ page }) => {
  await holdPrompts(page);
  await page.keyboard.type('One\nTwo');
  await page.reload();
  await expectTyped(page, 'One\nTwo');
});

scenario('shows no error when only the response to an action is lost', async ({ upstream, page, ask, notes }) => {
  await page.route(/\/(prompt|approval|retry|stop)$/, loseResponse);
  await page.evaluate(() => {
    const watch = () => document.body.innerText.includes('did not go through') && (document.title = 'error');
    new MutationObserver(watch).observe(document.body, { childList: true, subtree: true });
  });
  (await ask('Note this')).emit(reply(NOTE));
  await press(page, 'Approve');
  (await upstream.next()).fail(403, 'Not allowed');
  await press(page, 'Try again');
  await upstream.next();
  await press(page, 'Stop');
  await expectText(page, 'Stopped.');
  assert.deepEqual(await shown(page), ['Note this', 'Stopped.']);
  assert.notEqual(await page.title(), 'error');
  await expectTyped(page, '');
  assert.equal(notes(), SAVED_NOTE);
});

scenario('takes the error back when a prompt turns out to have arrived before a crash', async ({ app, page }) => {
  await page.route('**/prompt', async (route) => {
    await route.fetch();
    await app.crash();
    await route.abort();
  });
  await send(page, 'Hi');
  await expectText(page, /^The prompt did not go through/);
  await expectTyped(page, 'Hi');
  await app.restart();
  await expectPrompts(page, ['Hi']);
  await expectTyped(page, '');
  assert.equal(await page.getByText('did not go through').count(), 0);
});

scenario('a prompt that is sent again after its response was lost runs once', async ({ page, ask }) => {
  await page.route('**/events', (route) => route.abort());
  await page.route('**/prompt', loseResponse, { times: 1 });
  (await ask('Hi')).emit(reply('Hello'));
  await expectText(page, /^The prompt did not go through/);
  await Promise.all([page.waitForResponse('**/prompt'), press(page, 'Send')]);
  await page.unroute('**/events');
  await expectText(page, 'Hello');
  await expectIdle(page);
  assert.deepEqual(await shown(page), ['Hi', 'Hello']);
});

scenario('the banner follows a server that is restarted without a key, and with one', async ({ app, page }) => {
  await app.restart({ ANTHROPIC_API_KEY: '' });
  await expectText(page, REPLAY);
  await app.restart();
  await page.getByText(REPLAY).waitFor({ state: 'detached' });
});

scenario('a prompt that was sent under the replay banner never reaches the API', async ({ app, upstream, page }) => {
  await app.restart({ ANTHROPIC_API_KEY: '' });
  await page.reload();
  await expectText(page, REPLAY);
  // The page must not learn of the restart before the user sends.
  await page.route('**/api/settings', (route) => route.abort());
  await app.restart();
  await send(page, 'Free');
  await expectText(page, /now uses the live API/);
  await expectTyped(page, 'Free');
  await page.unroute('**/api/settings');
  await page.getByText(REPLAY).waitFor({ state: 'detached' });
  await send(page, 'Paid');
  assert.deepEqual((await upstream.next()).body.messages, [{ role: 'user', content: 'Paid' }]);
});

scenario('a retry counts down, also across a reload', async ({ page, ask }) => {
  const secondsLeft = async () => Number(/\d+/.exec(await page.getByRole('timer').innerText())?.[0] ?? Infinity);
  (await ask('Hi')).fail(429, 'Rate limited.', { 'retry-after': '50' });
  await expectText(page, /^\s*Rate limited\. Retry 1\s+in \d+ s\.\s*$/);
  const first = await secondsLeft();
  await until(async () => (await secondsLeft()) <= first - 3);
  await page.reload();
  await expectText(page, /^in \d+ s\.$/);
  assert.ok((await secondsLeft()) <= first - 2);
});

scenario("names the status of a gateway's error once", async ({ upstream, page, ask }) => {
  const final = { 'x-should-retry': 'false' };
  (await ask('Hi')).failWithPage(502, '502 Bad Gateway');
  const retried = await upstream.next();
  await expectText(page, '502 Bad Gateway. Retry 1 is under way.');
  retried.failWithPage(502, '502 Bad Gateway', final);
  await expectText(page, 'The answer failed before it was complete. 502 Bad Gateway');
  (await ask('Again')).failWithPage(503, 'Unavailable', final);
  await expectText(page, 'The answer failed before it was complete. HTTP 503: Unavailable');
});
