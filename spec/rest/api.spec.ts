import { lastValueFrom, toArray } from 'rxjs';
import { ClaudeError } from '../../src/index.js';
import { createApi, retrying } from '../../src/rest/api.js';
import { marbles, request } from '../support/marbles.js';
import { failing, serve } from '../support/server.js';

const apiKey = 'sk-ant-dummy-0123456789';
const all = (source$) => lastValueFrom(source$.pipe(toArray()));
const answer = (body, headers) => (response) => response.writeHead(200, headers).end(body);
const models = { method: 'GET', path: 'models?limit=1000' };

describe.each([
  ['undici', {}],
  ['fetch', { fetch }],
])('over %s', (_, via) => {
  async function connect(turns, options = {}, suffix = '') {
    const server = await serve(turns);
    return { server, api: createApi({ apiKey, baseUrl: server.url + suffix, ...via, ...options }) };
  }

  it('gets JSON with its headers, and keeps the path and the query of the base URL', async () => {
    const { api, server } = await connect([answer('{"data":[]}', { 'retry-after': '10' })], {}, '/a/v1/messages?b=1');
    expect(await all(api.json(models))).toMatchObject([{ headers: { 'retry-after': '10' }, body: { data: [] } }]);
    expect(server.requests).toMatchObject([
      { method: 'GET', url: '/a/v1/models?limit=1000&b=1', raw: '', headers: { 'x-api-key': apiKey } },
    ]);
  });

  it('posts a body as it is given', async () => {
    const { api, server } = await connect([answer('{}')]);
    await all(api.json({ method: 'POST', path: 'messages/count_tokens', body: request }));
    expect(server.requests[0].body).toEqual(request);
  });

  it('gives every line, the unfinished last one too, however long the body is', async () => {
    const { api } = await connect([answer('{"a":"é"}\r\n\n{"b":2}')], { maxReplySize: 4 });
    expect(await all(api.lines(models))).toEqual(['{"a":"é"}', '{"b":2}']);
  });

  it('gives no half of a line when the body breaks off', async () => {
    const { api } = await connect([(response) => response.write('{"a":1}\n{"b"', () => response.socket.end())]);
    const next = jest.fn();
    await expect(api.lines(models).forEach(next)).rejects.toMatchObject({ kind: 'truncated', retryable: true });
    expect(next).not.toHaveBeenCalledWith('{"b"');
  });

  it.each(['json', 'lines'])('fails in %s as a transport does, after one attempt', async (method) => {
    const { api, server } = await connect([failing(529, { type: 'overloaded_error', message: `No ${apiKey}` })]);
    const facts = { kind: 'api', status: 529, message: 'No [redacted]', retryable: true };
    await expect(all(api[method](models))).rejects.toMatchObject(facts);
    expect(server.requests).toHaveLength(1);
  });

  it.each([
    ['text', 'Welcome', { kind: 'protocol' }],
    ['an error', '{"error":"Quota used up"}', { kind: 'api', message: 'Quota used up' }],
    ['too much', `{"a":"${'x'.repeat(99)}"}`, { kind: 'limit' }],
  ])('refuses a 200 that holds %s', async (_, body, facts) => {
    const { api } = await connect([answer(body)], { maxReplySize: 50 });
    await expect(all(api.json(models))).rejects.toMatchObject(facts);
  });
});

describe('retrying', () => {
  it.each([
    ['backs off twice', new ClaudeError('api', 'No', { retryable: true }), '1500ms #'],
    ['waits as the server asks', new ClaudeError('api', 'No', { retryable: true, retryAfterMs: 7 }), '14ms #'],
    ['gives up on a final error', new ClaudeError('api', 'No'), '#'],
    ["leaves other code's exception alone", new TypeError('No'), '#'],
  ])('%s', (_, error, expected) =>
    marbles(({ cold, expectObservable }) => {
      expectObservable(cold('#', {}, error).pipe(retrying({ random: () => 0 }))).toBe(expected, {}, error);
    }),
  );
});
