import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { firstValueFrom, lastValueFrom, timer, toArray } from 'rxjs';
import { Agent } from 'undici';
import { createTransport as createBrowserTransport } from '../../src/index.js';
import { converse, createTransport, ofType, stream, text } from '../../src/node.js';
import { reply, toolCall } from '../../src/testing/index.js';
import { makeCertificate } from '../support/certificate.js';
import { request } from '../support/marbles.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse, textBlock } from '../support/wire.js';

const apiKey = 'sk-ant-dummy-0123456789';
const all = (source$) => lastValueFrom(source$.pipe(toArray()));
const plain = (status, headers, body) => (response) => response.writeHead(status, headers).end(body);

const endless = (status, headers, piece) => (response) => {
  const pour = () => response.destroyed || response.write(piece.repeat(1000), pour);
  response.writeHead(status, headers);
  pour();
};

describe.each([
  ['undici', () => ({})],
  ['a dispatcher', () => ({ dispatcher: new Agent() })],
  ['fetch', () => ({ fetch })],
])('over %s', (name, via) => {
  async function ask(turns, options = {}, streamOptions = {}) {
    const server = await serve(turns);
    const transport = createTransport({ apiKey, baseUrl: server.url, ...via(), ...options });
    const event$ = stream(transport, request, { maxRetries: 0, ...streamOptions });
    const said = async () => (await all(event$.pipe(text()))).join('');
    return { server, transport, event$, said, failure: () => said().then(undefined, (error) => error) };
  }

  it('posts the request with its headers, and reports those of the response', async () => {
    const rateLimits = { 'anthropic-ratelimit-requests-remaining': '9' };
    const answer = plain(200, { ...SSE, ...rateLimits }, sse(reply('Hi')));
    const { server, event$ } = await ask([answer], {
      apiKey: ` ${apiKey}\n`,
      betas: ['a', 'b'],
      headers: { 'X-Own': '1' },
    });
    expect((await all(event$))[1]).toEqual({ type: 'response', status: 200, requestId: 'req_1', rateLimits });
    expect(server.requests[0]).toMatchObject({
      method: 'POST',
      url: '/v1/messages',
      body: { ...request, stream: true },
      headers: {
        'x-api-key': apiKey,
        'anthropic-version': '2023-06-01',
        'content-type': 'application/json',
        'anthropic-beta': 'a,b',
        'x-own': '1',
      },
    });
  });

  it.each([
    [
      'a whole JSON message',
      { 'content-type': 'application/json' },
      JSON.stringify({ content: [textBlock('Hi')], stop_reason: 'end_turn' }, null, 1),
    ],
    ['a stream labelled as JSON', { 'content-type': 'application/json' }, sse(reply('Hi'))],
    ['a stream with no label', {}, `${sse(reply('Hi'))}data: [DONE]\n\n`],
  ])('accepts %s', async (_, headers, body) =>
    expect(await (await ask([plain(200, headers, body)])).said()).toBe('Hi'),
  );

  const html = { 'content-type': 'text/html' };
  it.each([
    [
      'a refusal in the words of the API',
      failing(401, { type: 'authentication_error', message: 'No' }, { 'request-id': 'r' }),
      { kind: 'api', status: 401, type: 'authentication_error', message: 'No', requestId: 'r', retryable: false },
    ],
    [
      'an error page by its title',
      plain(502, html, `<html><title>Bad\n Gateway</title>${'<p>x</p>'.repeat(999)}`),
      { kind: 'api', message: 'HTTP 502: Bad Gateway', retryable: true },
    ],
    ['a failure with no body', plain(503, {}, ''), { message: 'HTTP 503: no explanation' }],
    [
      'a sign-in page as no reply',
      plain(200, html, '<h1>Sign in</h1>'),
      { kind: 'protocol', message: 'HTTP 200: expected a reply but got text/html: Sign in' },
    ],
    ['JSON that is no message as a protocol error', plain(200, {}, '{"ok":true}'), { kind: 'protocol', status: 200 }],
    ['an error that comes with status 200', failing(200, 'Quota used up'), { kind: 'api', message: 'Quota used up' }],
    ['a stream with no events as cut off', plain(200, SSE, 'data: [DONE]\n\n'), { kind: 'truncated' }],
    [
      'the status of an error whose body breaks off',
      (response) => response.writeHead(500).write('{', () => response.destroy()),
      { kind: 'api', status: 500 },
    ],
  ])('reports %s', async (_, turn, facts) => expect(await (await ask([turn])).failure()).toMatchObject(facts));

  it('follows no redirect', async () => {
    const elsewhere = await serve([reply('Hi')]);
    const error = await (await ask([plain(307, { location: `${elsewhere.url}/v1/messages` })])).failure();
    expect(error).toMatchObject({ status: 307, message: expect.stringContaining('redirect') });
    expect(elsewhere.connections).toBe(0);
  });

  it('decodes a compressed body or names the encoding', async () => {
    const { failure, server } = await ask([
      plain(200, { ...SSE, 'content-encoding': 'gzip' }, gzipSync(sse(reply('Hi')))),
    ]);
    const outcome = [await failure(), server.requests[0].headers['accept-encoding']];
    const named = [expect.objectContaining({ message: expect.stringContaining('gzip') }), 'identity'];
    expect(outcome).toEqual(name === 'fetch' ? ['Hi', expect.any(String)] : named);
  });

  it.each([
    ['a body', failing(401, { message: `Bad key ${apiKey}` })],
    ['a page', plain(403, html, `${'x'.repeat(105)} ${apiKey}`)],
    ['an event', [{ type: 'error', error: { message: `Bad key ${apiKey}` } }]],
  ])('blanks the key when %s quotes it', async (_, turn) => {
    const error = await (await ask([turn])).failure();
    expect(error.message).toContain('[redacted]');
    expect(JSON.stringify(error) + error.stack).not.toContain('sk-ant');
  });

  it.each([
    ['before the headers', () => undefined],
    ['in the body', stalling(reply('Hi').slice(0, 3))],
  ])('times out on silence %s, and closes the socket', async (_, turn) => {
    const { failure, server } = await ask([turn], { idleTimeoutMs: 500 });
    const closed = once(server.server, 'connection').then(([socket]) => once(socket, 'close'));
    expect(await failure()).toMatchObject({ kind: 'timeout', message: expect.stringContaining('idleTimeoutMs: 500') });
    await closed;
  });

  it('carries the partial message when the connection is reset', async () => {
    const cut = (response) => response.writeHead(200, SSE).write(sse(reply('Hi').slice(0, 3)));
    const { event$, server } = await ask([cut]);
    const error = await new Promise((resolve) => event$.pipe(text()).subscribe({ next: server.stop, error: resolve }));
    expect(error).toMatchObject({ kind: 'truncated', requestId: 'req_1', partial: { content: [textBlock('Hi')] } });
  });

  it.each([
    ['maxEventSize', endless(200, SSE, 'x')],
    ['maxReplySize', endless(200, SSE, 'data: {"type":"ping"}\n\n')],
    ['maxErrorSize', endless(500, {}, 'x')],
  ])('refuses an endless response at %s', async (option, turn) =>
    expect(await (await ask([turn], { [option]: 50_000 })).failure()).toMatchObject({
      kind: 'limit',
      message: expect.stringContaining(`${option}: 50000`),
    }),
  );

  it('closes the socket when the reader leaves in mid-body', async () => {
    const { event$, server } = await ask([stalling(reply('Hi').slice(0, 3))]);
    const closed = once(server.server, 'connection').then(([socket]) => once(socket, 'close'));
    expect(await firstValueFrom(event$.pipe(text()))).toBe('Hi');
    await closed;
  });

  it('names the URL that it cannot reach, without credentials', async () => {
    const { url, stop } = await serve([]);
    stop();
    const error = await (await ask([], { baseUrl: `${url.replace('//', '//me:hunter2@')}/?token=hunter2` })).failure();
    expect(error).toMatchObject({ kind: 'connection', code: 'ECONNREFUSED', retryable: true });
    expect(error.message).toContain(`${url}/v1/messages:`);
    expect(error.message).not.toContain('hunter2');
  });
});

describe('connections', () => {
  const tools = (ms) => [{ name: 't', run: () => timer(ms) }];

  it("are reused at once, after an error, and after longer than undici's default keep-alive", async () => {
    const server = await serve([failing(429, {}, { 'retry-after-ms': '1' }), reply(toolCall('t')), reply('Done')]);
    const transport = createTransport({ baseUrl: server.url });
    await all(converse(transport, request, { tools: tools(5500) }));
    await all(stream(transport, request));
    expect([server.requests.length, server.connections]).toEqual([4, 1]);
  });

  it('are replaced, with a retry, when a kept one is reset', async () => {
    const server = await serve([reply(toolCall('t')), (response) => response.socket.resetAndDestroy(), reply('Done')]);
    const event$ = converse(createTransport({ baseUrl: server.url }), request, { tools: tools(0) });
    expect(await all(event$.pipe(ofType('retry')))).toMatchObject([{ error: { kind: 'connection' } }]);
  });

  it.each([
    ['in the same tick', () => undefined],
    ['while connecting', () => Promise.resolve().then().then()],
    ['before the headers', (server) => until(() => server.requests.length > 0)],
  ])('are not left behind when the reader leaves %s', async (_, moment) => {
    const server = await serve([() => undefined]);
    const error = jest.fn();
    const subscription = stream(createTransport({ baseUrl: server.url }), request).subscribe({ error });
    const wait = moment(server);
    if (wait) await wait;
    subscription.unsubscribe();
    await sleep(100);
    await until(() => server.sockets.size === 0);
    expect(error).not.toHaveBeenCalled();
  });

  it('refuse a certificate that is not trusted, without a retry', async () => {
    const server = await serve([reply('Hi')], await makeCertificate());
    await expect(all(stream(createTransport({ apiKey, baseUrl: server.url }), request))).rejects.toMatchObject({
      kind: 'connection',
      retryable: false,
    });
    expect([server.connections, server.requests]).toEqual([1, []]);
  });

  it('tunnel through a proxy', async () => {
    const [server, proxy] = [await serve([reply(toolCall('t')), reply('Hi')]), await serve([])];
    const tunnels = [];
    proxy.server.on('connect', ({ url, headers }, socket) => {
      tunnels.push([url, headers['proxy-authorization']]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(new URL(server.url).port, '127.0.0.1')).pipe(socket);
    });
    const transport = createTransport({ baseUrl: server.url, proxy: proxy.url.replace('//', '//me:pw@') });
    expect(await all(converse(transport, request, { tools: tools(0) }).pipe(text()))).toEqual(['Hi']);
    expect(tunnels).toEqual([[new URL(server.url).host, `Basic ${btoa('me:pw')}`]]);
  });
});

describe('the request', () => {
  async function sent(options, body = request, create = createTransport) {
    const fetch = jest.fn(async () => new Response(sse(reply('Hi'))));
    await all(stream(create({ ...options, fetch }), body));
    return { url: fetch.mock.calls[0][0], ...fetch.mock.calls[0][1] };
  }

  it.each([
    [undefined, 'https://api.anthropic.com/v1/messages'],
    ['', 'https://api.anthropic.com/v1/messages'],
    ['http://gateway.test/', 'http://gateway.test/v1/messages'],
    ['http://gateway.test/v1/', 'http://gateway.test/v1/messages'],
    ['http://gateway.test/v1/messages', 'http://gateway.test/v1/messages'],
    ['http://gateway.test/a/v1/messages/?x=1', 'http://gateway.test/a/v1/messages?x=1'],
    ['http://gateway.test/team/claude?x=1', 'http://gateway.test/team/claude/v1/messages?x=1'],
  ])('goes from the base URL %j to %s', async (baseUrl, url) => expect((await sent({ baseUrl })).url).toBe(url));

  it('takes a token, and lets a header override ours', async () =>
    expect((await sent({ authToken: 't', headers: { 'Anthropic-Version': '2026-10-21' } })).headers).toEqual({
      authorization: 'Bearer t',
      'anthropic-version': '2026-10-21',
      'content-type': 'application/json',
    }));

  it('is well formed, and leaves text that only looks like an escape alone', async () => {
    const { body } = await sent({}, { ...request, system: '😀\ud83d \\ud83d \\\ude00' });
    expect(JSON.parse(body).system).toBe('😀\ufffd \\ud83d \\\ufffd');
  });

  it.each([
    { baseUrl: 'localhost:8080' },
    { baseUrl: 'http://' },
    { proxy: 'ftp://proxy.test' },
    { apiKey: 'sk-ant-one\ntwo' },
    { headers: { 'a b': 'c' } },
    { fetch, proxy: 'http://proxy.test' },
  ])('is refused at once for %j', (options) =>
    expect(() => createTransport(options)).toThrow(
      expect.objectContaining({ kind: 'config', message: expect.not.stringContaining('sk-ant') }),
    ),
  );

  it.each(['window', 'document', 'importScripts'])(
    'carries a key from where %s exists only after an opt-in',
    async (name) => {
      globalThis[name] = {};
      try {
        for (const options of [{ apiKey }, { authToken: () => 't' }, { headers: { 'X-Api-Key': apiKey } }]) {
          expect(() => createBrowserTransport(options)).toThrow('dangerouslyAllowBrowser');
        }
        const { headers } = await sent({ apiKey, dangerouslyAllowBrowser: true }, request, createBrowserTransport);
        expect(headers).toMatchObject({ 'x-api-key': apiKey, 'anthropic-dangerous-direct-browser-access': 'true' });
      } finally {
        delete globalThis[name];
      }
    },
  );

  it('carries a key from a server that has only fetch', async () => {
    const { headers } = await sent({ apiKey }, request, createBrowserTransport);
    expect(headers['x-api-key']).toBe(apiKey);
    expect(headers).not.toHaveProperty('anthropic-dangerous-direct-browser-access');
  });
});
