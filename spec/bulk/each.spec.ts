import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { reply, toolCall } from '../../src/testing/index.js';
import { answering, job, rowIn, ROWS } from '../support/bulk.js';
import { cli, describeOnTerminal, terminal } from '../support/cli.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse } from '../support/wire.js';

const asked = ({ requests }) => requests.map(({ body }) => rowIn(body).id);
const texts = (results) => results.map(({ id, text }) => `${id}: ${text}`);
const ALL = ['a: In Oslo', 'b: In Lima', 'c: In Pune'];
const SCHEMA = JSON.stringify({ type: 'object', properties: { n: { type: 'integer', maximum: 5 } }, required: ['n'] });
const MCP_SERVER = { command: process.execPath, args: [join(__dirname, '../support/mcp-server.mjs')] };
const SERVERS = JSON.stringify({ mcpServers: { one: MCP_SERVER } });
const invalid = failing(400, { type: 'invalid_request_error', message: 'prompt is too long' });
const manyRows = `id\n${Array.from({ length: 200 }, (_, at) => `${at}\n`).join('')}`;

describe('--each', () => {
  it('asks the prompt about each row, and writes a line for each', async () => {
    const server = await serve([answering()]);
    const { run, results } = job();
    const { code, stdout, stderr } = await run(server.url, ['-u']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
    expect(stderr).toBe('Tokens: 30 in, 15 out\nclaude-rx: 3 of 3 rows answered.\n');
    expect(server.requests[0].body.messages).toEqual([{ role: 'user', content: '{"id":"a","city":"Oslo"}\n\nWhere?' }]);
    expect(texts(results())).toEqual(ALL);
    expect(results()[0].usage).toEqual({ input_tokens: 10, output_tokens: 5 });
  });

  it('does only the rows that failed or are new the next time, and leaves one line for each', async () => {
    const first = await serve([answering({ b: invalid, c: reply('In P', { stop_reason: 'max_tokens' }) })]);
    const { run, results, cwd } = job();
    expect(await run(first.url)).toMatchObject({ code: 1, stderr: expect.stringMatching(/Row "b": prompt is too/) });
    expect(results().slice(1)).toMatchObject([
      { id: 'b', error: { kind: 'api', status: 400, message: 'prompt is too long' } },
      { id: 'c', error: { code: 'max_tokens' }, partial: 'In P', usage: { output_tokens: 5 } },
    ]);
    writeFileSync(join(cwd, 'rows.csv'), `${ROWS.replace('Lima', 'Cusco')}d,Graz\n`);
    const second = await serve([answering()]);
    expect((await run(second.url, ['--max-tokens', '64000'])).code).toBe(0);
    expect((await run(second.url)).code).toBe(0);
    expect(asked(second).sort()).toEqual(['b', 'c', 'd']);
    expect(texts(results())).toEqual(['a: In Oslo', 'b: In Cusco', 'c: In Pune', 'd: In Graz']);
  });

  it('gives the value under --schema, and takes one that does not fit, or would be rounded, for a failure', async () => {
    const server = await serve([
      answering({ a: reply('{"n":1}'), b: reply('{"n":9}'), c: reply('{"n":-1234567890123456789}') }),
    ]);
    const { run, results } = job({ 's.json': SCHEMA });
    expect((await run(server.url, ['--schema', 's.json'])).code).toBe(1);
    const mismatch = { error: { code: 'output_mismatch' } };
    expect(results()).toMatchObject([{ text: '{"n":1}', value: { n: 1 } }, mismatch, mismatch]);
  });

  it.each([
    ['--tools', 'tools.mjs', toolCall('look'), 'sunny'],
    ['--mcp', 'm.json', toolCall('math_add', { a: 1, b: 2 }), '3'],
  ])(
    'runs the tools of %s, and keeps the text of the last reply and the usage of all',
    async (flag, file, call, says) => {
      const tools = `export default [{ name: 'look', input: { type: 'object' }, run: () => 'sunny' }];`;
      const server = await serve([
        (response, { messages }) => {
          const result = messages[2]?.content[0].content;
          response
            .writeHead(200, SSE)
            .end(sse(result ? reply(`It is ${result[0].text ?? result}`) : reply('Wait', call)));
        },
      ]);
      const { run, results } = job({ 'tools.mjs': tools, 'm.json': SERVERS });
      expect((await run(server.url, [flag, file])).code).toBe(0);
      expect(results()[2]).toMatchObject({ text: `It is ${says}`, usage: { input_tokens: 20 } });
    },
  );

  it('ends the cached part before the row', async () => {
    const server = await serve([answering()]);
    await job().run(server.url, ['--cache', '-s', 'Rules']);
    await job({ 'a.txt': 'Atlas' }).run(server.url, ['--cache', '-a', 'a.txt']);
    const [withSystem, withAttachment] = [0, 3].map((at) => server.requests[at].body);
    expect(withSystem.system).toEqual([{ type: 'text', text: 'Rules', cache_control: { type: 'ephemeral' } }]);
    expect(withAttachment.messages[0].content.map((block) => 'cache_control' in block)).toEqual([true, false]);
    expect([withSystem.cache_control, withAttachment.cache_control]).toEqual([undefined, undefined]);
  });

  it('sends nothing and makes no file when the last row is broken', async () => {
    const server = await serve([answering()]);
    const { run, cwd } = job({ 'rows.csv': `${ROWS}a,Rome\n` });
    expect(await run(server.url)).toMatchObject({ code: 2, stderr: expect.stringMatching(/Lines 2 and 5/) });
    expect([server.requests.length, existsSync(join(cwd, 'out.jsonl'))]).toEqual([0, false]);
  });

  it.each([
    ['a bad key', failing(401, { type: 'authentication_error', message: 'invalid x-api-key' })],
    ['no credit', failing(400, { type: 'invalid_request_error', message: 'Your credit balance is too low' })],
    ['an unknown beta', failing(400, { message: 'Unexpected value(s) `x` for the `anthropic-beta` header.' })],
    ['too many tokens asked for', failing(400, { message: 'max_tokens: 1000000 > 64000, which is the maximum' })],
    ['an account on hold', failing(400, { message: 'No', details: { error_code: 'organization_on_hold' } })],
    ['a wrong model', failing(404, { type: 'not_found_error', message: 'model: none' })],
    ['a spend limit', failing(429, { message: 'No', details: { error_code: 'enforced_spend_limit_reached' } })],
    ['a wait of a day', failing(429, { type: 'rate_limit_error', message: 'Later' }, { 'retry-after': '86400' })],
  ])('stops at once on %s, and blames no row', async (_, turn) => {
    const server = await serve([turn]);
    const { run, results } = job({ 'rows.csv': manyRows });
    expect(await run(server.url, ['--jobs', '2'])).toMatchObject({ code: 1, stderr: expect.stringMatching(/HTTP 4/) });
    expect(server.requests.length).toBeLessThanOrEqual(2);
    expect(results()).toEqual([]);
  });

  it('stops when its first five rows all get the same error', async () => {
    let count = 0;
    const server = await serve([(response) => failing(400, { message: `Unheard of (req_${count++})` })(response)]);
    const { code, stderr } = await job({ 'rows.csv': manyRows }).run(server.url, ['--jobs', '1']);
    expect([code, stderr, server.requests.length]).toEqual([1, expect.stringContaining('first 5 rows'), 5]);
  });

  it('goes on when rows get the same error after one was answered', async () => {
    const server = await serve([reply('Fine'), invalid]);
    await job({ 'rows.csv': manyRows }).run(server.url, ['--jobs', '1']);
    expect(server.requests.length).toBe(200);
  });

  it('gives up when ten rows in succession cannot reach the server', async () => {
    const server = await serve([(response) => response.destroy()]);
    const { run, results } = job({ 'rows.csv': manyRows });
    expect((await run(server.url, ['--retries', '0'])).code).toBe(1);
    expect(results()).toHaveLength(10);
  });

  it('keeps to --jobs, shuts out a second run, and loses nothing at Ctrl-C', async () => {
    const server = await serve([answering(), stalling([])]);
    const { start, run, results } = job({ 'rows.csv': manyRows });
    const { child, ended } = start(server.url, ['--jobs', '3']);
    await until(() => server.requests.length >= 4);
    expect(await run(server.url)).toMatchObject({ code: 2, stderr: expect.stringMatching(/in use by another run/) });
    child.kill('SIGINT');
    expect(await ended).toMatchObject({ code: 130, stderr: expect.stringMatching(/1 of 200 rows answered/) });
    expect([server.requests.length, results().length]).toEqual([4, 1]);
  });

  it('shows the first request that is due under --dry-run, and writes nothing', async () => {
    const { run, cwd } = job();
    const { code, stdout, stderr } = await run('http://127.0.0.1:1', ['--dry-run']);
    expect([code, rowIn(JSON.parse(stdout)).id, existsSync(join(cwd, 'out.jsonl'))]).toEqual([0, 'a', false]);
    expect(stderr).toMatch(/3 of 3 rows would be sent/);
  });

  it.each([
    ['--each rows.csv', /--each ROWS --out RESULTS/],
    ['--batch', /--each ROWS --out RESULTS/],
    ['--each rows.csv --out o --jobs 0', /--jobs takes a whole number/],
    ['--each rows.csv --out o --history h', /--history does not go with --each/],
    ['--each rows.csv --out o --batch --tools t.mjs', /--tools does not go with --batch/],
    ['--each rows.csv --out o --batch --mcp m.json', /--mcp does not go with --batch/],
    ['--each none.csv --out o', /Cannot read none.csv/],
    ['--each rows.csv --out none/o', /Cannot use none\/o for results/],
  ])('refuses %s', async (line, message) => {
    const ended = await cli('http://127.0.0.1:1', [...line.split(' '), 'Where?'], {
      cwd: job({ 'm.json': SERVERS }).cwd,
    });
    expect(ended).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});

describe('RESULTS', () => {
  const stored = readFileSync(join(__dirname, 'results-v1.jsonl'), 'utf8');
  const [answer] = stored.split(/(?<=\n)/);

  it('of version 1 is taken up: its answer stays as it is, and its failure and its torn line go', async () => {
    const server = await serve([answering({ b: reply('{"n":2}'), c: reply('{"n":3}') })]);
    const { run, read, results } = job({ 'out.jsonl': stored, 's.json': SCHEMA, 'a.txt': 'Atlas' });
    const flags = ['-m', 'claude-test', '-s', 'Rules', '-a', 'a.txt', '--schema', 's.json'];
    expect((await run(server.url, flags)).code).toBe(0);
    expect(asked(server).sort()).toEqual(['b', 'c']);
    expect(read().startsWith(answer)).toBe(true);
    expect(results().map(({ value }) => value.n)).toEqual([1, 2, 3]);
  });

  it('keeps a last answer that lacks only its line feed', async () => {
    const server = await serve([answering()]);
    const { run, read, results, cwd } = job();
    await run(server.url);
    writeFileSync(join(cwd, 'out.jsonl'), read().trimEnd());
    appendFileSync(join(cwd, 'rows.csv'), 'd,Graz\n');
    await run(server.url);
    expect([server.requests.length, texts(results())]).toEqual([4, [...ALL, 'd: In Graz']]);
  });

  it.each(
    [
      ['other JSONL', () => ({ 'out.jsonl': '{"id":"a","text":"mine"}' }), /not a results file of ours/],
      ['one line of text', () => ({ 'out.jsonl': 'my notes' }), /not a results file of ours/],
      ['a newer version', (ours) => ({ 'out.jsonl': ours.replaceAll('"version":1', '"version":2') }), /newer/],
      ['two answers to a row', (ours) => ({ 'out.jsonl': ours + ours }), /second answer/],
      ['a row that changed', () => ({ 'rows.csv': ROWS.replace('Lima', 'Rome') }), /other rows: the row "b"/],
      ['another prompt', () => ({}), /another prompt/, [], 'Why?'],
      ['another model', () => ({}), /another prompt, model/, ['-m', 'other']],
    ].map(([name, change, message, flags = [], prompt = 'Where?']) => [name, change, message, flags, prompt]),
  )('is refused and left alone with %s', async (_, change, message, flags, prompt) => {
    const server = await serve([answering()]);
    const { run, read, cwd } = job();
    await run(server.url);
    for (const [name, contents] of Object.entries(change(read()))) writeFileSync(join(cwd, name), contents);
    const before = read();
    expect(await run(server.url, flags, prompt)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
    expect([read(), server.requests.length]).toEqual([before, 3]);
  });
});

describeOnTerminal('--each on a terminal', () => {
  it('shows its progress', async () => {
    const server = await serve([answering({ c: stalling([]) })]);
    const screen = terminal(server.url, 'claude-rx --each rows.csv --out out.jsonl Where', { cwd: job().cwd });
    await screen.sees('2 of 3 rows answered; about');
    screen.type('\x03');
    expect((await screen.ended).code).toBe(130);
  });
});
