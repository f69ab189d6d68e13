// The page by keyboard, by touch and on a small screen.
import { reply, toolCall } from 'claude-rx/testing';
import assert from 'node:assert/strict';
import { expectDraft, expectFocus, expectText } from './browser.js';
import { begin, NOTE, SAVED_NOTE, scenario } from './scenario.js';

const PHONE = { viewport: { width: 375, height: 667 }, hasTouch: true, isMobile: true };
const PHONE_ON_ITS_SIDE = { ...PHONE, viewport: { width: 667, height: 320 } };

scenario(
  'the focus goes to each call that asks, and back to the prompt after Approve and Stop',
  async ({ upstream, page, notes }) => {
    const [box, cards] = [page.getByLabel('Prompt'), page.getByRole('group')];
    await page.keyboard.type('Note twice\n');
    (await upstream.next()).emit(reply(NOTE, toolCall('save_note', { title: 'Milk', text: 'Buy some' }, 'toolu_2')));
    for (const card of [cards.first(), cards.last()]) {
      await expectFocus(card);
      await page.keyboard.press('Tab');
      await page.keyboard.press('Enter');
    }
    (await upstream.next()).emit(begin('Both are'));
    await expectText(page, 'Both are');
    assert.equal(notes(), SAVED_NOTE.repeat(2));
    await expectFocus(box);

    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await expectText(page, 'Stopped.');
    await expectFocus(box);
  },
);

scenario('a call that asks leaves the focus with a user who is writing, two Shift+Tabs away', async ({ page, ask }) => {
  const exchange = await ask('Note this');
  await expectDraft(page, '');
  await page.keyboard.type('And');
  exchange.emit(reply(NOTE));
  await expectText(page, 'Allow this call?');
  await page.keyboard.type(' then');
  await expectDraft(page, 'And then');
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Shift+Tab');
  await expectFocus(page.getByRole('button', { name: 'Approve' }));
});

scenario(
  'Enter on a touch keyboard starts a new line',
  async ({ upstream, page }) => {
    await page.getByLabel('Prompt').tap();
    await page.keyboard.type('One\nTwo');
    await page.getByRole('button', { name: 'Send' }).tap();
    assert.deepEqual((await upstream.next()).body.messages, [{ role: 'user', content: 'One\nTwo' }]);
  },
  PHONE,
);

scenario(
  'each touch target is at least 44 px wide and high',
  async ({ page, ask }) => {
    const smallTargets = () =>
      page
        .locator('a, button, textarea')
        .evaluateAll((targets: HTMLElement[]) =>
          targets
            .filter(({ offsetWidth, offsetHeight }) => Math.min(offsetWidth, offsetHeight) < 44)
            .map(({ outerHTML }) => outerHTML),
        );
    (await ask('Hi')).fail(400, 'No');
    await expectText(page, 'Try again');
    assert.deepEqual(await smallTargets(), []);
    (await ask('Note this')).emit(reply(NOTE));
    await expectText(page, 'Allow this call?');
    assert.deepEqual(await smallTargets(), []);
  },
  PHONE,
);

scenario(
  'the whole call to approve is in sight at 667 by 320, also under a banner',
  async ({ page, ask }) => {
    await page.route('**/api/settings', (route) => route.fulfill({ json: { replay: true, suggestions: ['Hi'] } }));
    await page.reload();
    const note = toolCall('save_note', { title: 'Milk', text: 'Buy some. '.repeat(12) });
    (await ask('Note this')).emit(reply('This needs your approval.', note));
    await expectText(page, 'Allow this call?');
    const [card, view] = [await page.getByRole('group').boundingBox(), await page.getByRole('main').boundingBox()];
    assert.ok(card && view);
    assert.ok(card.y >= view.y && card.y + card.height <= view.y + view.height, JSON.stringify({ card, view }));
  },
  PHONE_ON_ITS_SIDE,
);
