// What becomes of the words that the user writes, and of answers that are not whole.
import { reply } from 'claude-rx/testing';
import assert from 'node:assert/strict';
import { MAX_PROMPT_LENGTH } from '../shared/chat.js';
import { expectTyped, expectIdle, expectText, press, send, shown } from './browser.js';
import { begin, scenario } from './scenario.js';

scenario('sends a prompt whole, with its indentation, up to the limit', async ({ upstream, page }) => {
  const prompt = '    indented\n'.padEnd(MAX_PROMPT_LENGTH, 'déjà vu ');
  await page.getByLabel('Prompt').focus();
  await page.keyboard.insertText(prompt);
  await press(page, 'Send');
  assert.equal((await upstream.next()).body.messages[0]?.content, prompt);
  await expectTyped(page, '');
});

scenario('shows the limit before a longer prompt is sent', async ({ page }) => {
  await page.getByLabel('Prompt').fill('word '.repeat(40_001));
  await expectText(page, 'This prompt has 200,005 characters, and the limit is 200,000.');
  assert.ok(await page.getByRole('button', { name: 'Send' }).isDisabled());
});

scenario('keeps a prompt whose POST fails', async ({ upstream, page }) => {
  await page.route('**/prompt', (route) => route.abort(), { times: 1 });
  await send(page, 'Precious');
  await expectText(page, 'The prompt did not go through. The server does not answer.');
  await expectTyped(page, 'Precious');
  await press(page, 'Send');
  assert.deepEqual((await upstream.next()).body.messages, [{ role: 'user', content: 'Precious' }]);
  await expectTyped(page, '');
  assert.equal(await page.getByRole('alert').count(), 0);
});

scenario('keeps a prompt that the API rejects, and sends it again', async ({ upstream, page, ask }) => {
  (await ask('Precious')).fail(400, 'No credit');
  await expectText(page, /No credit/);
  await page.reload();
  await expectText(page, 'Precious');
  await press(page, 'Try again');
  const again = await upstream.next();
  assert.deepEqual(again.body.messages, [{ role: 'user', content: 'Precious' }]);
  again.emit(reply('Yes'));
  await expectText(page, 'Yes');
  assert.deepEqual(await shown(page), ['Precious', 'Yes']);
});

scenario('tells of a mend, and still shows the prompt that it left out', async ({ upstream, page, ask }) => {
  (await ask('A bad one')).fail(400, 'Not this');
  await expectText(page, /Not this/);
  (await ask('A good one')).fail(400, 'Not this');
  // An error that names no block is first answered with the same request again.
  (await upstream.next()).fail(400, 'Not this');
  const mended = await upstream.next();
  assert.deepEqual(mended.body.messages, [{ role: 'user', content: 'A good one' }]);
  mended.emit(reply('Yes'));
  await expectText(page, /left out the text "A bad one"/i);
  await expectText(page, 'Yes');
  await expectIdle(page);

  await page.reload();
  await expectText(page, 'Yes');
  assert.match((await shown(page)).join('|'), /^A bad one\|[^|]*Not this[^|]*\|A good one\|[^|]*left out[^|]*\|Yes$/i);
});

scenario('marks each answer that is not whole, in words and for good', async ({ page, ask }) => {
  const broken = await ask('One');
  broken.emit(begin('Broken'));
  broken.cut();
  await expectText(page, /^The answer failed/);

  const stopReason = { type: 'message_delta', delta: { stop_reason: 'max_tokens' } } as const;
  (await ask('Two')).emit(reply('Long').map((event) => (event.type === 'message_delta' ? stopReason : event)));
  await expectText(page, /^This answer is cut off/);

  (await ask('Three')).emit(begin('Interrupted'));
  await expectText(page, 'Interrupted');
  (await ask('Four')).emit(reply('Whole'));
  await expectText(page, 'Whole');
  await expectIdle(page);

  await page.reload();
  await expectText(page, 'Whole');
  assert.deepEqual(await shown(page), [
    ...['One', 'Broken', 'The answer failed before it was complete. The reply was cut off before it was complete'],
    ...['Two', 'Long', 'This answer is cut off: it reached the limit on its length.'],
    ...['Three', 'Interrupted', 'Stopped.'],
    ...['Four', 'Whole'],
  ]);
});

scenario('a double click sends once', async ({ upstream, page }) => {
  const suggestion = 'Count down from five';
  // Slow enough for the server to have taken the first click.
  await page.getByRole('button', { name: suggestion }).dblclick({ delay: 200 });
  (await upstream.next()).emit(reply('One'));
  await expectText(page, 'One');
  await page.getByLabel('Prompt').fill('Again');
  await page.getByRole('button', { name: 'Send' }).dblclick();
  (await upstream.next()).emit(reply('Two'));
  await expectText(page, 'Two');
  assert.deepEqual(await shown(page), [suggestion, 'One', 'Again', 'Two']);
});
