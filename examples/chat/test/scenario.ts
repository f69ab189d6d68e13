import type { TransportEvent } from 'claude-rx';
import { reply, toolCall } from 'claude-rx/testing';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import type { BrowserContextOptions, Page } from 'playwright-core';
import { startApp, type App } from './app.js';
import { launchBrowser, send } from './browser.js';
import { startUpstream, type Exchange, type Upstream } from './upstream.js';

export const KEY = 'sk-ant-dummy-key-for-tests';
export const NOTE = toolCall('save_note', { title: 'Milk', text: 'Buy some' });
/** What one run of `NOTE` writes. */
export const SAVED_NOTE = '## Milk\n\nBuy some\n\n';

/** A tab on an app of its own, whose API the test plays. */
export interface Stage {
  readonly app: App;
  readonly upstream: Upstream;
  readonly page: Page;
  /** Sends a prompt, from `page` unless another tab is given, and waits for its request. */
  ask(prompt: string, tab?: Page): Promise<Exchange>;
  /** Opens a tab that shares the connections of `page`, on a new chat unless an address is given. */
  openTab(url?: string): Promise<Page>;
  /** Posts an action past the page, and gives the status. */
  post(action: string, body?: object, url?: string): Promise<number>;
  chatUrl(): string;
  chatFile(): string;
  /** What `save_note` has written. */
  notes(): string;
}

const browser = await launchBrowser();
after(() => browser.close());

/** The events of a reply up to its first delta. */
export function begin(...parts: Parameters<typeof reply>): TransportEvent[] {
  return reply(...parts).slice(0, 3);
}

/** A test on a stage of its own. */
export function scenario(name: string, play: (stage: Stage) => Promise<void>, device?: BrowserContextOptions): void {
  // Playwright's own waits give up by themselves. A wait for the upstream does not.
  test(name, { timeout: 180_000 }, async (context) => {
    const upstream = await startUpstream();
    context.after(() => upstream.stop());
    const app = await startApp({ ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: upstream.url });
    context.after(() => app.stop());
    const profile = await browser.newContext(device);
    context.after(() => profile.close());
    const page = await profile.newPage();
    await page.goto(app.url);
    await page.getByRole('heading', { level: 2 }).waitFor();
    await play(stageOf(app, upstream, page));
  });
}

function stageOf(app: App, upstream: Upstream, page: Page): Stage {
  const chatId = (): string | null => new URL(page.url()).searchParams.get('chat');
  const chatUrl = (): string => `${app.url}/api/chats/${chatId()}`;
  const notesFile = join(app.folder, 'notes.md');
  return {
    app,
    upstream,
    page,
    chatUrl,
    chatFile: () => join(app.folder, 'chats', `${chatId()}.json`),
    notes: () => (existsSync(notesFile) ? readFileSync(notesFile, 'utf8') : ''),
    async ask(prompt, tab = page) {
      await send(tab, prompt);
      return upstream.next();
    },
    async openTab(url = app.url) {
      const tab = await page.context().newPage();
      await tab.goto(url);
      return tab;
    },
    async post(action, body = {}, url = chatUrl()) {
      const headers = { 'content-type': 'application/json' };
      return (await fetch(`${url}/${action}`, { method: 'POST', headers, body: JSON.stringify(body) })).status;
    },
  };
}
