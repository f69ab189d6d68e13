import Anthropic from '@anthropic-ai/sdk';
import { createTransport, finalText, ofType, stream, text } from 'claude-rx';
import { reply, toolCall } from 'claude-rx/testing';
import { firstValueFrom, lastValueFrom } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { sdkTransport } from './sdk-transport.js';
import { all, KEY, refuses, request, standIn, staysOpen, streams, toSse, type Answer } from './support.js';
import * as ours from './with-claude-rx.js';
import * as theirs from './with-sdk.js';

const clientOf = (baseURL: string) => new Anthropic({ apiKey: KEY, baseURL });

async function tryOut<Client>(recipe: Recipe<Client>, connect: (url: string) => Client) {
  const replies = [
    reply('Hello'),
    reply(['One', 'Two']),
    reply(toolCall('weather', { city: 'Oslo' })),
    reply('{"umbrella":true}'),
  ];
  const { url, seen } = await standIn(...replies.map(streams));
  const client = connect(url);
  const pieces: string[] = [];
  const answer = await recipe.answer(client, 'Hi');
  await recipe.show(client, 'Count', (piece) => pieces.push(piece));
  const advice = await recipe.advise(client, 'Oslo?');
  return { answer, pieces, advice, sent: seen.map(({ body }) => body.messages.at(-1)) };
}

interface Recipe<Client> {
  answer(client: Client, content: string): Promise<string>;
  show(client: Client, content: string, write: (piece: string) => void): Promise<void>;
  advise(client: Client, content: string): Promise<object>;
}

it('sends the same prompts and tool results, and gets the same results with either library', async () => {
  const expected = await tryOut(theirs, clientOf);
  expect(expected).toMatchObject({ answer: 'Hello', pieces: ['One', 'Two'], advice: { umbrella: true } });
  expect(await tryOut(ours, (baseUrl) => createTransport({ apiKey: KEY, baseUrl }))).toEqual(expected);
});

describe('the SDK as a transport', () => {
  const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Not now' } };
  const hangsUp: Answer = (response) => response.destroy();

  it.each([
    ['a 429', refuses(429, 'rate_limit_error'), { delayMs: 7, error: { status: 429, type: 'rate_limit_error' } }],
    ['an error event', streams([overloaded]), { error: { type: 'overloaded_error', message: 'Not now' } }],
    ['a lost connection', hangsUp, { error: { kind: 'connection' } }],
  ])('leaves the retry of %s to the loop', async (_, failure, retry) => {
    const { url, seen } = await standIn(failure, streams(reply('Hello')));
    const events = await all(stream(sdkTransport(clientOf(url)), request).pipe(ofType('retry', 'done')));
    expect(events).toMatchObject([retry, { reason: 'end_turn' }]);
    expect(seen).toHaveLength(2);
  });

  it('fails on a 401 with our error', async () => {
    const { url } = await standIn(refuses(401, 'authentication_error'));
    const answer = lastValueFrom(stream(sdkTransport(clientOf(url)), request).pipe(finalText()));
    await expect(answer).rejects.toMatchObject({ name: 'ClaudeError', kind: 'api', status: 401 });
  });

  it('fails with our error when the connection breaks in a reply', async () => {
    const { url } = await standIn((response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(toSse(reply('Hello', { cut: true })), () => response.socket?.end());
    });
    const answer = lastValueFrom(stream(sdkTransport(clientOf(url)), request).pipe(finalText()));
    await expect(answer).rejects.toMatchObject({ name: 'ClaudeError', partial: { content: [{ text: 'Hello' }] } });
  });

  it('closes the request when the reader leaves', async () => {
    const { url, seen } = await standIn(staysOpen(reply('Hello', { cut: true })));
    expect(await firstValueFrom(stream(sdkTransport(clientOf(url)), request).pipe(text()))).toBe('Hello');
    await seen[0].closed;
  });
});
