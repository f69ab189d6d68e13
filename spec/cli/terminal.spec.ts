import { setTimeout as sleep } from 'node:timers/promises';
import { reply, toolCall } from '../../src/testing/index.js';
import { describeOnTerminal, terminal, texts } from '../support/cli.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse } from '../support/wire.js';

const askTime = (id) => toolCall('local_time', { timezone: 'UTC' }, id);

describeOnTerminal('on a terminal', () => {
  it('shows a spinner, retries and calls, and makes control sequences harmless', async () => {
    const busy = failing(529, { message: 'Busy\x1b]0;x\x07' }, { 'retry-after-ms': '400' });
    const { url } = await serve([busy, reply(askTime('a')), reply(['Red\x1b', '[31m\x9b'])]);
    const screen = terminal(url, 'claude-rx Hi');
    for (const text of ['Busy\\u001b]0;x\\u0007; retry 1 in 0.40 s', '⠋', '→ local_time {"timezone":"UTC"}'])
      await screen.sees(text);
    await screen.sees('Red\\u001b[31m\\u009b\r\n');
    expect((await screen.ended).code).toBe(0);
  });

  it.each([
    ['with a piped prompt', 'echo Hi | claude-rx --approve', ''],
    ['in a chat', 'claude-rx --approve', 'Hi\r'],
  ])('asks about each call in turn, %s', async (_, line, keys) => {
    const server = await serve([reply(askTime('a'), askTime('b')), reply('Done')]);
    const screen = terminal(server.url, line);
    if (keys) await screen.sees('> ').then(() => screen.type(keys));
    for (const answer of ['y\r', '\r']) {
      await screen.sees('Run local_time? [y/a/N] ');
      screen.type(answer);
    }
    await screen.sees('Done');
    expect(server.requests[1].body.messages[2].content.map(({ is_error }) => is_error)).toEqual([undefined, true]);
  });

  it.each([
    ['a line', 'claude-rx --approve Hi', '', 'y\r'],
    ['half a line', 'claude-rx --approve Hi', '', 'y'],
    ['half a line in a chat', 'claude-rx --approve', 'Hi\r', 'y'],
  ])('does not take %s that was typed early for the answer', async (_, line, prompt, early) => {
    const held = [];
    const server = await serve([(response) => held.push(response), reply('Done')]);
    const screen = terminal(server.url, line);
    if (prompt) await screen.sees('> ').then(() => screen.type(prompt));
    await until(() => held.length > 0);
    screen.type(early);
    // A chat shows nothing of what is typed during a reply.
    await (prompt ? sleep(300) : screen.sees('y'));
    held[0].writeHead(200, SSE).end(sse(reply(askTime('a'))));
    await screen.sees('[y/a/N] ');
    screen.type('\r');
    await screen.sees('Done');
    expect(server.requests[1].body.messages[2].content[0].content).toContain('denied');
  });

  it('exits with 130 at Ctrl-C during a question', async () => {
    const screen = terminal((await serve([reply(askTime('a'))])).url, 'claude-rx --approve Hi');
    await screen.sees('[y/a/N] ');
    screen.type('\x03');
    expect((await screen.ended).code).toBe(130);
  });

  it('keeps a chat through Ctrl-C and a failure, until Ctrl-D', async () => {
    const turns = [stalling(reply('Half').slice(0, 3)), reply(askTime('a')), failing(403, 'Forbidden'), reply('Fine')];
    const server = await serve(turns);
    const screen = terminal(server.url, 'claude-rx --approve');
    for (const [seen, keys] of [
      ['> ', 'discarded\x03one\r'],
      ['Half', '\x03'],
      ['> ', 'two\r'],
      ['[y/a/N] ', 'y\x03'],
      ['> ', 'three\r'],
      ['Forbidden', 'four\r'],
      ['Fine', '\x04'],
    ]) {
      await screen.sees(seen);
      screen.type(keys);
    }
    expect((await screen.ended).code).toBe(0);
    const cancelled = [expect.objectContaining({ is_error: true })];
    expect(texts(server.requests[3])).toEqual([
      'one',
      'Half',
      'two',
      [askTime('a').block].map((b) => ({ ...b, input: { timezone: 'UTC' } })),
      cancelled,
      'three',
      'four',
    ]);
  });

  it.each([
    ['marked', ['\x1b[200~a\r', '\rb\r\x1b[201~', 'why?\r'], 'a\n\nb\nwhy?'],
    ['unmarked', ['a\r\rb\r'], 'a\n\nb'],
    ['unmarked and unfinished', ['a\rb', '\r'], 'a\nb'],
  ])('takes a %s paste as one prompt', async (_, bursts, prompt) => {
    const server = await serve([reply('Read')]);
    const screen = terminal(server.url, 'claude-rx');
    await screen.sees('> ');
    for (const keys of bursts) await sleep(150, screen.type(keys));
    await screen.sees('Read');
    screen.type('\x04');
    await screen.ended;
    expect(server.requests.map(texts)).toEqual([[prompt]]);
  });
});
