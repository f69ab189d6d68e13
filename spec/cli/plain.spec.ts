import { copyFileSync, existsSync } from 'node:fs';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startReplay } from '../../src/harness/replay.js';
import { reply, thinking, toolCall } from '../../src/testing/index.js';
import { makeCertificate } from '../support/certificate.js';
import { CLI, cli, folder, itOnNode, KEY, launch, oneLine, shell } from '../support/cli.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse } from '../support/wire.js';

const askTime = toolCall('local_time', { timezone: 'Asia/Tokyo' });

describe('a piped prompt', () => {
  itOnNode('makes the round trip on one connection, from a copy of the one file', async () => {
    const server = await serve([
      reply('Looking', askTime),
      reply(toolCall('local_time', { timezone: 'UTC' }, 'second')),
      reply(['L', 'ate']),
    ]);
    const cwd = folder();
    copyFileSync(CLI, join(cwd, 'copy.cjs'));
    const prompt = ' "Time"\t\\ in 東京 😀\u0001\n?';
    const result = await cli(server.url, [], { stdin: `${prompt}\n`, cwd, program: 'copy.cjs' });
    expect(result).toEqual({ code: 0, stdout: 'Looking\nLate\n', stderr: '' });
    expect(server.requests[0].body).toEqual({
      model: 'claude-opus-5-5',
      max_tokens: 32000,
      stream: true,
      messages: [{ role: 'user', content: prompt }],
      tools: [expect.objectContaining({ name: 'local_time' })],
    });
    expect(server.requests[1].body.messages[2].content[0].content).toMatch(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \+09:00/);
    expect(server.connections).toBe(1);
  });

  it('works against the replay server, and fails there with the key "invalid"', async () => {
    const replay = await startReplay({ dir: resolve(__dirname, '../../fixtures/london'), speed: 100 });
    const good = await cli(replay.url, [], { stdin: 'Time?' });
    const bad = await cli(replay.url, [], { stdin: 'Time?', env: { ANTHROPIC_API_KEY: 'invalid' } });
    await replay.close();
    expect(good).toMatchObject({ code: 0, stdout: expect.stringContaining('Greenwich Mean Time') });
    expect(bad).toEqual({ code: 1, stdout: '', stderr: oneLine('invalid x-api-key') });
  });

  itOnNode('works on a processor without SIMD', async () => {
    const result = await cli((await serve([reply('Hi')])).url, ['Hi'], { env: { UNDICI_NO_WASM_SIMD: '1' } });
    expect(result).toEqual({ code: 0, stdout: 'Hi\n', stderr: '' });
  });

  it('tunnels HTTPS through a proxy, on one connection', async () => {
    const tls = await makeCertificate();
    const [server, proxy] = [await serve([reply(toolCall('local_time')), reply('Safe')], tls), await serve([])];
    proxy.server.on('connect', (_, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(new URL(server.url).port, '127.0.0.1'), socket, () => undefined);
    });
    const env = { NODE_EXTRA_CA_CERTS: join(folder({ 'ca.pem': tls.cert }), 'ca.pem') };
    const result = await cli(server.url, ['--proxy', proxy.url, 'Hi'], { env });
    expect(result).toEqual({ code: 0, stdout: 'Safe\n', stderr: '' });
    expect([proxy.connections, server.connections]).toEqual([1, 1]);
  });

  it('works over HTTPS with a trusted certificate only', async () => {
    const tls = await makeCertificate();
    const { url } = await serve([reply('Safe')], tls);
    const env = { NODE_EXTRA_CA_CERTS: join(folder({ 'ca.pem': tls.cert }), 'ca.pem') };
    expect(await cli(url, ['Hi'], { env })).toEqual({ code: 0, stdout: 'Safe\n', stderr: '' });
    expect(await cli(url, ['Hi'])).toEqual({
      code: 1,
      stdout: '',
      stderr: oneLine('certificate.*NODE_EXTRA_CA_CERTS'),
    });
  });
});

describe('output', () => {
  it('is byte for byte in a pipe, with thinking, sources and usage on stderr', async () => {
    const citations = [{ title: 'Page\x1b[2J', url: 'https://example.test' }, { document_title: 'notes.txt' }];
    const { url } = await serve([
      reply(thinking('Hm'), 'a\x1b[1m\r', { block: { type: 'text', text: 'b', citations } }),
    ]);
    const { stdout, stderr } = await cli(url, ['--thinking', '-u', 'Hi']);
    expect(stdout).toBe('a\x1b[1m\rb\n');
    expect(stderr.split('\n')).toEqual([
      'Hm',
      'Sources:',
      '[1] Page\\u001b[2J https://example.test',
      '[2] notes.txt',
      expect.stringMatching(/^Tokens: 10 in, 5 out; first token after [\d.]+ s; \d+ tokens\/s$/),
      '',
    ]);
  });

  it.each([
    [['Hi'], 1, ['turn_start', 'response', 'message_start', 'content_block_start', 'content_block_delta', 'error']],
    [['--typo'], 2, ['error']],
  ])('with --json and %j is a line for each event, and the failure last', async (args, code, types) => {
    const result = await cli((await serve([reply('Hi').slice(0, 3)])).url, ['--json', ...args]);
    const events = result.stdout
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([result.code, events.map(({ type }) => type)]).toEqual([code, types]);
  });

  it('reaches a slow reader whole', async () => {
    const { url } = await serve([reply(Array(3000).fill('é'.repeat(500)))]);
    const { child, ended } = launch(url, ['Hi']);
    child.stdout.pause();
    await sleep(1000);
    child.stdout.resume();
    expect((await ended).stdout).toHaveLength(1_500_001);
  });

  it('ends quietly, and aborts the request, when the reader has seen enough', async () => {
    const [start, open, line] = reply('line\n');
    const server = await serve([
      (response) => {
        response.writeHead(200, SSE).write(sse([start, open]));
        const timer = setInterval(() => response.write(sse([line])), 5);
        response.on('close', () => clearInterval(timer));
      },
    ]);
    expect(await shell(server.url, 'claude-rx -n Hi | head -1')).toEqual({ code: 0, stdout: 'line\n', stderr: '' });
    await until(() => server.sockets.size === 0);
  });

  (existsSync('/dev/full') ? it : it.skip)('fails when it cannot be written', async () => {
    const result = await shell((await serve([reply('Hi')])).url, 'claude-rx -n Hi > /dev/full');
    expect(result).toMatchObject({ code: 1, stderr: oneLine('no space') });
  });
});

describe('the exit code', () => {
  const refusal = reply('No', { stop_reason: 'refusal', stop_details: { explanation: 'Not this.' } });
  it.each([
    [1, 'a cut after output', reply('Half').slice(0, 3), [], 'Half\n', 'cut off'],
    [1, 'an error that quotes the key', failing(403, { message: `Bad\n${KEY}` }), [], '', 'Bad \\[redacted]'],
    [1, 'silence', stalling([]), ['--idle-timeout', '0.2', '--retries', '0'], '', '--idle-timeout'],
    [3, 'max_tokens', reply('Half', { stop_reason: 'max_tokens' }), [], 'Half\n', 'max_tokens'],
    [3, 'a refusal', refusal, [], 'No\n', 'refusal. Not this'],
    [3, 'the turn cap', reply(askTime), ['--max-turns', '1'], '', '--max-turns'],
  ])('is %i after %s', async (code, _, turn, args, stdout, line) =>
    expect(await cli((await serve([turn])).url, [...args, 'Hi'])).toEqual({ code, stdout, stderr: oneLine(line) }),
  );

  it('is 1 for a host that cannot be reached', async () => {
    const { url, stop } = await serve([]);
    stop();
    expect(await cli(url, ['--retries=0', 'Hi'])).toMatchObject({ code: 1, stderr: oneLine('ANTHROPIC_BASE_URL') });
  });

  it('is 130 after Ctrl-C, and text was out before the reply ended', async () => {
    const { child, output, ended } = launch((await serve([stalling(reply('Half').slice(0, 3))])).url, ['Hi']);
    await until(() => output.stdout === 'Half');
    child.kill('SIGINT');
    expect(await ended).toEqual({ code: 130, stdout: 'Half\n', stderr: '' });
  });

  const files = {
    'empty.txt': '',
    'fake.PNG': 'text',
    'latin.txt': Buffer.from('café', 'latin1'),
    'huge.png': Buffer.alloc(8e6, '\x89PNG', 'latin1'),
    'list.json': '[]',
    'object.mjs': 'export default {}',
    'nameless.mjs': 'export default [{ run() {} }]',
  };
  it.each([
    ['ANTHROPIC_API_KEY', ['Hi'], { env: { ANTHROPIC_API_KEY: ' ' } }],
    ['base URL', ['Hi'], { env: { ANTHROPIC_BASE_URL: 'nonsense' } }],
    ['prompt is empty', [], { stdin: ' \n' }],
    ['not UTF-8', [], { stdin: Buffer.from('Hello', 'utf16le') }],
    ['--modle', ['--modle', 'x', 'Hi']],
    ['--max-tokens', ['--max-tokens', '1e3', 'Hi']],
    ['--idle-timeout', ['--idle-timeout', 'soon', 'Hi']],
    ['--history needs', ['--history', '', 'Hi']],
    ['Name: value', ['-H', 'bare', 'Hi']],
    ['-o speed', ['-o', 'speed=fast', 'Hi']],
    ['list.json', ['--schema', 'list.json', 'Hi']],
    ['not both', ['--tools', 'object.mjs', '--no-tools', 'Hi']],
    ...['gone.txt', 'empty.txt', 'fake.PNG', 'latin.txt', 'huge.png'].map((name) => [name, ['-a', name, 'Hi']]),
    ...['gone.mjs', 'object.mjs', 'nameless.mjs'].map((name) => [name, ['--tools', name, 'Hi']]),
  ])('is 2, with nothing sent, for a mistake that it names: %s', async (...[line, args, options]) => {
    const server = await serve([reply('Hi')]);
    const result = await cli(server.url, args, { cwd: folder(files), ...options });
    expect(result).toEqual({ code: 2, stdout: '', stderr: oneLine(line) });
    expect(server.connections).toBe(0);
  });
});
