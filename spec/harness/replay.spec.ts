import { join } from 'node:path';
import { requestKeyOf } from '../../src/harness/select.js';
import { startReplay } from '../../src/harness/replay.js';
import { reply, toolCall } from '../../src/testing/index.js';
import { cli, CLI, folder } from '../support/cli.js';
import { call, sse, textBlock } from '../support/wire.js';
import {
  answer,
  asking,
  assistant,
  harness,
  listening,
  LONDON,
  oneLine,
  post,
  recording,
  recordings,
  user,
} from './support.js';

const servers = [];
afterEach(() => Promise.all(servers.splice(0).map((server) => server.close())));

async function replay(dir, options = {}) {
  servers.push(await startReplay({ dir, speed: 0, ...options }));
  return servers.at(-1).url;
}

const saying = (text, fields?) => recording(reply(text), fields);
const result = (name, fields = {}) => ({ type: 'tool_result', tool_use_id: `toolu_${name}`, content: '1', ...fields });
const calling = (...names) => [user('Hi'), assistant(names.map((name) => call(name)))];

describe('selection', () => {
  it.each([
    ['a prompt', {}, 'turn1'],
    ['a later prompt', { messages: asking('Hi', 'And now?') }, 'turn1'],
    ['a prompt that mentions a tool_result', { messages: asking('"type":"tool_result"') }, 'turn1'],
    ['a tool_result', { messages: [...calling('a'), user([result('a')])] }, 'turn2'],
    ['an empty key', { headers: { 'x-api-key': '' } }, 'error_401'],
    ['the key "invalid"', { headers: { 'x-api-key': 'invalid' } }, 'error_401'],
    ['a key that starts with sk-ant-invalid', { headers: { 'x-api-key': 'sk-ant-invalid-1' } }, 'error_401'],
    ['a key that only resembles those', { headers: { 'x-api-key': 'invalidated' } }, 'turn1'],
  ])('in one round trip, answers %s', async (_, request, name) => {
    const response = await post(await replay(LONDON), request);
    expect(response.headers.get('request-id')).toBe(`req_synthetic_${name}`);
    expect(response.status).toBe(name === 'error_401' ? 401 : 200);
  });

  it('serves twelve turns to many clients at once, each by its own position, and refuses a thirteenth', async () => {
    const turns = Array.from({ length: 12 }, (_, at) => at + 1);
    const { url, stop } = await listening([
      'replay',
      recordings(Object.fromEntries(turns.map((turn) => [`turn${turn}`, saying(`Reply ${turn}`)]))),
    ]);
    const ask = (turn) => answer(url, { messages: asking(...Array(turn).fill('More')) });
    const clients = Array(10).fill(turns.toReversed()).flat();
    expect(await Promise.all(clients.map(ask))).toEqual(clients.map((turn) => sse(reply(`Reply ${turn}`))));
    expect(await ask(13)).toContain('no recording for turn 13');
    expect(await stop()).toMatchObject({ code: 0, stderr: expect.stringContaining('synthetic recordings') });
  });

  it.each([
    ['its own reply', 'Cats', 200, 'Meow'],
    ['the whole reply, not the failed attempts', 'Dogs', 200, 'Woof'],
    ['an error that was the outcome', 'Fish', 400, 'No fish'],
    ['the last whole reply of that turn, if the prompt is new', 'Bees', 200, 'Woof'],
  ])('among recorded conversations, gives a prompt %s', async (_, prompt, status, text) => {
    const to = (content, fields = {}) => ({ answers: requestKeyOf({ messages: [user(content)] }), ...fields });
    const dir = recordings({
      turn1: saying('Meow', to('Cats')),
      turn2: saying('Woof', to('Dogs')),
      turn3: saying('Wo', to('Dogs', { cut: true })),
      'error-529': saying('Busy', to('Dogs', { status: 529 })),
      'error-400': saying('No fish', to('Fish', { status: 400 })),
    });
    const response = await post(await replay(dir), { messages: [user([textBlock(`${prompt}\n`)])] });
    expect([response.status, await response.text()]).toEqual([status, sse(reply(text))]);
  });
});

describe('playing', () => {
  const gaps = (...delays) =>
    recordings({ turn1: recording([], { chunks: delays.map((delay_ms, at) => ({ delay_ms, data: `${at}` })) }) });

  it.each([
    [[], 200],
    [['--speed', '0.5'], 400],
  ])('with %j takes no less than the gaps', async (flags, least) => {
    const { url } = await listening(['replay', gaps(100, 100), ...flags]);
    const start = performance.now();
    expect(await answer(url)).toBe('01');
    // Node's timers round to the millisecond.
    expect(performance.now() - start).toBeGreaterThan(least - 5);
  });

  it.each(['0', '1000000'])('at --speed %s gets through a gap of an hour', async (speed) => {
    const { url } = await listening(['replay', gaps(0, 3_600_000), '--speed', speed]);
    expect(await answer(url)).toBe('01');
  });

  it('sends a chunk before the next gap, serves others meanwhile, and stops in the middle of it', async () => {
    const { url, stop } = await listening(['replay', gaps(0, 3_600_000)]);
    const readers = [(await post(url)).body.getReader(), (await post(url)).body.getReader()];
    for (const reader of readers) expect(Buffer.from((await reader.read()).value).toString()).toBe('0');
    expect(await stop()).toMatchObject({ code: 0 });
  });

  it('breaks the connection after a recording that was cut', async () => {
    const response = await post(await replay(recordings({ turn1: saying('Hi', { cut: true }) })));
    await expect(response.text()).rejects.toThrow('terminated');
  });

  it('drops the headers that described the original bytes', async () => {
    const headers = { 'Content-Encoding': 'gzip', 'content-length': '3' };
    expect(await answer(await replay(recordings({ turn1: saying('Hi', { headers }) })))).toBe(sse(reply('Hi')));
  });

  it('serves HTTPS with a certificate that only those who are told of it trust', async () => {
    const { url, output, stop } = await listening(['replay', LONDON, '--speed', '0', '--https']);
    const env = { NODE_EXTRA_CA_CERTS: /certificate to trust is (.+)/.exec(output.stderr)[1] };
    const [trusting, wary] = await Promise.all([cli(url, ['Time?'], { env }), cli(url, ['Time?'])]);
    await stop();
    expect(trusting).toMatchObject({ code: 0, stdout: expect.stringContaining('Greenwich') });
    expect(wary).toMatchObject({ code: 1, stderr: expect.stringContaining('certificate') });
  });

  it.each([[[]], [['--https']]])('with %j runs a client on its own stdin and stdout', async (flags) => {
    const dir = recordings({
      turn1: recording(reply('One', toolCall('local_time', { timezone: 'UTC' }, 'first'))),
      turn2: recording(reply(toolCall('local_time', { timezone: 'UTC' }, 'second'))),
      turn3: saying('Three'),
    });
    const outcome = await harness(['replay', dir, ...flags, '--', process.execPath, CLI], { stdin: 'Go' });
    expect(outcome).toEqual({ code: 0, stdout: 'One\nThree\n', stderr: oneLine('not the live API') });
  });

  it("exits with the client's code", async () =>
    expect(await harness(['replay', LONDON, '--', process.execPath, '-e', 'process.exit(7)'])).toMatchObject({
      code: 7,
    }));
});

describe('validation', () => {
  const after = (...blocks) => ({ messages: [...calling('a', 'b'), user(blocks)] });

  it.each([
    ['no key', { headers: { 'x-api-key': undefined } }, 'x-api-key'],
    ['no version', { headers: { 'anthropic-version': undefined } }, 'anthropic-version'],
    ['no JSON content type', { headers: { 'content-type': undefined } }, 'content-type'],
    ['broken JSON', { raw: '{"model":' }, 'JSON object'],
    ['Latin-1', { raw: Buffer.from('{"model":"é"}', 'latin1') }, 'UTF-8'],
    ['half an emoji', { messages: asking('\ud83d') }, 'surrogate'],
    ['no model', { model: undefined }, 'model'],
    ['no max_tokens', { max_tokens: undefined }, 'max_tokens'],
    ['no messages', { messages: [] }, 'at least one message'],
    ['an unknown role', { messages: [{ role: 'human', content: 'Hi' }] }, 'messages.0.role'],
    ['a blank prompt', { messages: asking(' \n') }, 'messages.0.content'],
    [
      'an empty text block',
      { messages: [user('Hi'), assistant([textBlock(), call('a')])] },
      'messages.1.content.0.text',
    ],
    [
      'input left as text',
      { messages: [user('Hi'), assistant([call('a', { input: '{}' })])] },
      'input: must be an object',
    ],
    ['a call at the end', { messages: calling('a') }, 'each tool_use: toolu_a'],
    ['a call with no result', after(result('a')), 'each tool_use: toolu_b'],
    ['text before the results', after(textBlock('Hi'), result('a'), result('b')), 'must begin with a tool_result'],
    ['a result with no call', after(result('a'), result('b'), result('c')), 'toolu_c answers no open tool_use'],
    ['an empty error result', after(result('a', { content: '', is_error: true }), result('b')), 'is_error'],
    ['a tool with no schema', { tools: [{ name: 'a' }] }, 'tools.0.input_schema'],
  ])('refuses %s', async (_, request, complaint) => {
    const response = await post(await replay(LONDON), request);
    const error = { type: 'invalid_request_error', message: expect.stringContaining(complaint) };
    expect([response.status, await response.json()]).toEqual([400, { type: 'error', error }]);
  });

  it.each([
    ['results in any order, then text', after(result('b'), result('a'), textBlock('Hi')), 200],
    [
      'unknown fields, blocks and tools',
      { novel: 1, tools: [{ type: 'new' }], messages: [user([{ type: 'new' }])] },
      200,
    ],
    ['a query', { path: '/v1/messages?beta=true' }, 200],
    ['another path', { path: '/v1/v1/messages' }, 404],
  ])('answers %s', async (_, request, status) =>
    expect((await post(await replay(LONDON), request)).status).toBe(status),
  );
});

describe('recording files', () => {
  const json = (fields?) => JSON.stringify(saying('Grüße', fields), null, 2);

  it('may have a BOM, CRLF and other files beside them', async () => {
    const dir = folder({ 'turn1.json': `\uFEFF${json().replaceAll('\n', '\r\n')}`, 'notes.json': '{' });
    expect(await answer(await replay(dir))).toBe(sse(reply('Grüße')));
  });

  it.each([
    ['cut short', json().slice(0, 40), 'JSON'],
    ['empty', '', 'JSON'],
    ['UTF-16', Buffer.from(`\uFEFF${json()}`, 'utf16le'), 'utf-8'],
    ['Latin-1', Buffer.from(json(), 'latin1'), 'utf-8'],
    ['a list', '[]', 'a JSON object'],
    ['a quoted status', json({ status: '200' }), 'status must be a number'],
    ['a header of two lines', json({ headers: { note: 'a\nb' } }), 'note'],
    ['a chunk with no data', json({ chunks: [{ delay_ms: 0 }] }), 'chunks[0].data'],
    ['a negative gap', json({ chunks: [{ delay_ms: -1, data: '' }] }), 'chunks[0].delay_ms'],
    ['turn 0', json({ answers: { turn: 0 } }), 'answers.turn'],
  ])('are named with the cause: %s', async (_, contents, cause) => {
    const dir = folder({ 'turn1.json': json(), 'turn2.json': contents });
    const { message } = await replay(dir).catch((error) => error);
    expect(message.split(/: (.*)/s, 2)).toEqual([join(dir, 'turn2.json'), expect.stringContaining(cause)]);
  });

  it.each([
    [{ 'turn1.json': '{\n' }, '.', 'turn1.json: '],
    [{}, '.', 'holds no recordings'],
    [{}, 'absent', 'absent is not a folder'],
  ])('stop the command in one line: %j in %s', async (files, dir, message) =>
    expect(await harness(['replay', dir], { cwd: folder(files) })).toEqual({
      code: 1,
      stdout: '',
      stderr: oneLine(message),
    }),
  );
});
