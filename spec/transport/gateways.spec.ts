import fc from 'fast-check';
import { lastValueFrom, of } from 'rxjs';
import { fetch as undiciFetch, ProxyAgent } from 'undici';
import { createTransport, stream } from '../../src/node.js';
import { transportOver } from '../../src/transport/exchange.js';
import { makeCertificate } from '../support/certificate.js';
import { request } from '../support/marbles.js';
import { failing, serve } from '../support/server.js';

const failure = (options) =>
  lastValueFrom(stream(createTransport(options), request, { maxRetryDelayMs: 1 })).catch((error) => error);

it.each([
  [{ type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } }, 1],
  [{ type: 'rate_limit_error', details: { error_code: 'contract_spend_limit_reached' } }, 1],
  [{ type: 'budget_exceeded' }, 1],
  [{ type: 'rate_limit_error', details: { error_code: 'ramp_limit_exceeded' } }, 3],
])('sends a request that gets the 429 %j %d times', async (error, count) => {
  const server = await serve([failing(429, { message: 'No', ...error })]);
  expect(await failure({ baseUrl: server.url })).toMatchObject({ status: 429 });
  expect(server.requests).toHaveLength(count);
});

describe.each([
  ['the proxy option', (proxy) => ({ proxy })],
  ['a dispatcher', (proxy) => ({ dispatcher: new ProxyAgent(proxy) })],
  ['fetch', (proxy) => ({ fetch: (url, init) => undiciFetch(url, { ...init, dispatcher: new ProxyAgent(proxy) }) })],
])('through %s', (_, via) => {
  it.each([
    [407, 1],
    [403, 1],
    [502, 3],
  ])('asks for a tunnel that is refused with %d %d times', async (status, count) => {
    const proxy = await serve([]);
    proxy.server.on('connect', (_, socket) => socket.end(`HTTP/1.1 ${status} No\r\n\r\n`));
    const error = await failure({ baseUrl: proxy.url, ...via(proxy.url) });
    const message = `Cannot reach ${proxy.url}/v1/messages: the proxy answered HTTP ${status}`;
    expect(error).toMatchObject({ kind: 'connection', status, message });
    expect(proxy.connections).toBe(count);
  });

  it("does not retry the proxy's own untrusted certificate", async () => {
    const proxy = await serve([], await makeCertificate());
    const url = proxy.url.replace('127.0.0.1', 'localhost');
    expect(await failure({ baseUrl: url, ...via(url) })).toMatchObject({ code: expect.stringMatching(/CERT|VERIFY/) });
    expect(proxy.connections).toBe(1);
  });
});

it.each([
  ['token@', 'token:'],
  ['me:100%@', 'me:100%'],
  ['me:p%40%C3%A9@', 'me:p@é'],
])('gives a proxy the credentials %s as %s', async (typed, meant) => {
  const proxy = await serve([]);
  const given = [];
  proxy.server.on('connect', ({ headers }, socket) => {
    given.push(headers['proxy-authorization']);
    socket.end('HTTP/1.1 407 No\r\n\r\n');
  });
  await failure({ baseUrl: proxy.url, proxy: proxy.url.replace('//', `//${typed}`) });
  expect(given).toEqual([`Basic ${Buffer.from(meant).toString('base64')}`]);
});

it('does not retry a certificate that a runtime refuses in words alone', async () => {
  const fetch = jest.fn(() => Promise.reject(new TypeError('invalid peer certificate: UnknownIssuer')));
  expect(await failure({ fetch })).toMatchObject({ kind: 'connection', retryable: false });
});

it('sends any mix of backslashes and surrogates as its well-formed text', () => {
  const texts = fc.array(fc.constantFrom('\\', '\ud83d', '\ude00', 'ud83d', '"', '\n')).map((parts) => parts.join(''));
  const holds = (system) => {
    const send = jest.fn(() => of());
    transportOver(send, {})({ ...request, system }).subscribe();
    expect(JSON.parse(send.mock.calls[0][1].body).system).toBe(system.toWellFormed());
  };
  fc.assert(fc.property(texts, holds), { seed: 1, numRuns: 500 });
});

it('leaves the query out when a runtime quotes the URL', async () => {
  const fetch = (url) => Promise.reject(new TypeError(`error sending request for url (${url})`));
  const { message } = await failure({ fetch, baseUrl: 'http://gateway.test/?token=hunter2' });
  expect(message).toMatch(/for url \(http:\/\/gateway.test\/v1\/messages\)$/);
});

describe('the cause that a gateway wraps in metadata.raw', () => {
  const details = { error_code: 'media_processing_failed', paths: ['messages.0.content.1'] };
  const cause = { type: 'error', error: { type: 'invalid_request_error', message: 'Bad image', details } };
  const wrap = (raw) => ({ type: 'gateway_error', message: 'Provider returned error', metadata: { raw } });
  const message = 'Bad image (Provider returned error)';
  const facts = { message, type: 'invalid_request_error', code: details.error_code, paths: details.paths };

  it.each([
    ['JSON text', failing(400, wrap(JSON.stringify(cause))), facts],
    ['an object', failing(400, wrap(cause)), facts],
    ['a part of an event', [{ type: 'error', error: wrap(JSON.stringify(cause)) }], facts],
    ['plain words', failing(400, wrap('Bad image')), { message, type: 'gateway_error' }],
    [
      'JSON of another shape',
      failing(400, wrap('{"detail":"No"}')),
      { message: '{"detail":"No"} (Provider returned error)' },
    ],
    ['a quote of the key', failing(400, wrap('sk-ant-dummy-key')), { message: '[redacted] (Provider returned error)' }],
  ])('is shown when it is %s', async (_, turn, expected) => {
    const server = await serve([turn]);
    expect(await failure({ baseUrl: server.url, apiKey: 'sk-ant-dummy-key' })).toMatchObject(expected);
  });

  it.each([null, '', 7, {}])('changes nothing when it is %j', async (raw) => {
    const server = await serve([failing(400, wrap(raw))]);
    expect(await failure({ baseUrl: server.url })).toMatchObject({ message: 'Provider returned error' });
  });
});
