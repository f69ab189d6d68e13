import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { reply, thinking, toolCall } from '../../src/testing/index.js';
import { chatting, cli, describeOnTerminal, folder, launch, shell, terminal } from '../support/cli.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse } from '../support/wire.js';

const CONTRACT = 'Clause. '.repeat(2000);
const document = {
  type: 'document',
  title: 'contract.txt',
  source: { type: 'text', media_type: 'text/plain', data: CONTRACT },
};
const messages = [
  { role: 'user', content: [document, { type: 'text', text: 'Read' }] },
  { role: 'assistant', content: 'Done' },
];
const original = JSON.stringify({ format: 'claude-rx-history', version: 1, model: 'other', system: 'Hm', messages });
const tools = `export default [{ name: 'dump', run: () => 'Start'.padEnd(100_000, '.') }];`;
const begun = reply(['Once upon', ' a time']).slice(0, 3);

const answering = (events) => (response) => response.writeHead(200, SSE).end(sse(events));
const holdsContract = (value) => JSON.stringify(value).includes(CONTRACT);
const read = (...path) => readFileSync(join(...path), 'utf8');
const saved = (...path) => JSON.parse(read(...path)).messages;
const args = (...more) => ['-n', '--retries', '0', '--history', 'chat.json', ...more];
const backupIn = (output) => /before the mend is in (\S+\.json)/.exec(output)?.[1];

/** Rejects each request that holds the contract, and gives the others to `handlers` in turn. The last one repeats. */
function rejectingContract(...handlers) {
  const reject = failing(400, { type: 'invalid_request_error', message: 'messages.0.content.0.document: Bad' });
  const next = () => (handlers.length > 1 ? handlers.shift() : handlers[0]);
  return serve([(response, body) => (holdsContract(body) ? reject : next())(response)]);
}
const mending = () => rejectingContract(answering(reply('Fine')));

describe('a mend that is answered', () => {
  it('is saved after a private backup, which stderr names and --history opens', async () => {
    const cwd = folder({ 'chat.json': original });
    const { code, stdout, stderr } = await cli((await mending()).url, args('a'), { cwd });
    expect([code, stdout, holdsContract(saved(cwd, 'chat.json'))]).toEqual([0, 'Fine\n', false]);
    expect(readdirSync(cwd)).toEqual(['chat.before-mend-1.json', 'chat.json']);
    expect(statSync(backupIn(stderr)).mode & 0o777).toBe(0o600);

    const healthy = await serve([reply('Yes')]);
    expect((await cli(healthy.url, ['-n', '--history', backupIn(stderr), 'b'])).code).toBe(0);
    expect(healthy.requests[0].body).toMatchObject({
      model: 'other',
      system: 'Hm',
      messages: [...messages, { content: 'a' }, { content: 'b' }],
    });
  });

  it('leaves out nothing after one error page of a gateway', async () => {
    const cwd = folder({ 'chat.json': original });
    const { url } = await serve([failing(400, 'Bad Request'), reply('Fine')]);
    expect(await cli(url, args('a'), { cwd })).toMatchObject({ code: 0, stderr: '' });
    expect(holdsContract(saved(cwd, 'chat.json'))).toBe(true);
  });

  it.each([2, 3])('loses no attachment to %i error pages of a gateway', async (count) => {
    const cwd = folder({ 'chat.json': original });
    const page = (response) => response.writeHead(400, { 'content-type': 'text/html' }).end('<h1>Bad Request</h1>');
    const { url } = await serve([...Array(count).fill(page), reply('Fine')]);
    const { stderr } = await cli(url, args('a'), { cwd });
    expect(holdsContract(saved(resolve(cwd, backupIn(stderr) ?? 'chat.json')))).toBe(true);
  });

  it('never overwrites an earlier backup', async () => {
    const cwd = folder({ 'chat.json': original, 'chat.before-mend-1.json': 'Earlier' });
    await cli((await mending()).url, args('a'), { cwd });
    expect(read(cwd, 'chat.before-mend-1.json')).toBe('Earlier');
    expect(holdsContract(saved(cwd, 'chat.before-mend-2.json'))).toBe(true);
  });

  it.each([
    ['as text', ''],
    ['with --extract', '-x'],
  ])('leaves the file as it was if the backup cannot be written, and shows the answer %s', async (_, flag) => {
    const cwd = folder({ 'chat.json': original });
    const { url } = await rejectingContract(answering(reply('```\nFine\n```')));
    // The mended history is under this limit on the size of a file, and the backup is over it.
    const result = await shell(url, `ulimit -f 8; claude-rx ${args(flag, 'a').join(' ')}`, { cwd });
    expect(result).toEqual({
      code: 1,
      stdout: expect.stringContaining('Fine\n'),
      stderr: expect.stringMatching(/Cannot save chat.json: the history from before the mend .*too large/),
    });
    expect([read(cwd, 'chat.json'), readdirSync(cwd)]).toEqual([original, ['chat.json']]);
  });

  it('keeps a result of the same run in the backup', async () => {
    const cwd = folder({ 'tools.mjs': tools });
    const replyTo = ({ messages }) => (messages.length === 1 ? reply(toolCall('dump')) : reply('Fine'));
    const fits = (body) => JSON.stringify(body).length < 50_000;
    const { url } = await serve([
      (response, body) => (fits(body) ? answering(replyTo(body)) : failing(413, 'Nope'))(response),
    ]);
    const { code, stderr } = await cli(url, args('--tools', 'tools.mjs', 'a'), { cwd });
    expect([code, read(cwd, 'chat.json').length < 50_000]).toEqual([0, true]);
    expect(saved(cwd, backupIn(stderr))[2].content[0].content).toHaveLength(100_000);
  });

  it('leaves a history that the API accepts at once', async () => {
    const cwd = folder({ 'chat.json': original });
    const { url, requests } = await mending();
    await cli(url, args('a'), { cwd });
    const before = requests.length;
    expect(await cli(url, args('b'), { cwd })).toEqual({ code: 0, stdout: 'Fine\n', stderr: '' });
    expect(requests).toHaveLength(before + 1);
  });
});

describe('a mend that is not answered', () => {
  it.each([
    ['is cut', begun],
    ['fails', [...begun, { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }]],
    ['is empty', reply()],
    ['is only thinking', reply(thinking('Hm'), { stop_reason: 'max_tokens' })],
    ['ends in a refusal', reply('Half', { stop_reason: 'refusal' })],
  ])('leaves the file as it was when its reply %s', async (_, events) => {
    const cwd = folder({ 'chat.json': original });
    const { stderr } = await cli((await rejectingContract(answering(events))).url, args('a'), { cwd });
    expect(stderr).toContain('keeps neither the mend nor its reply');
    expect([read(cwd, 'chat.json'), readdirSync(cwd)]).toEqual([original, ['chat.json']]);
  });

  it.each(['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGKILL'])('leaves the file as it was after %s', async (signal) => {
    const cwd = folder({ 'chat.json': original });
    const { child, output, ended } = launch((await rejectingContract(stalling(begun))).url, args('a'), { cwd });
    await until(() => output.stdout.includes('Once upon'));
    child.kill(signal);
    await ended;
    expect(read(cwd, 'chat.json')).toBe(original);
  });

  it('keeps the whole result of a tool that ran before it', async () => {
    const cwd = folder({ 'tools.mjs': tools });
    const replyTo = ({ messages }) => (messages.length === 1 ? reply(toolCall('dump')) : begun);
    const fits = (body) => JSON.stringify(body).length < 50_000;
    const { url } = await serve([
      (response, body) => (fits(body) ? answering(replyTo(body)) : failing(413, 'Nope'))(response),
    ]);
    const { code, stdout } = await cli(url, args('--tools', 'tools.mjs', 'a'), { cwd });
    expect([code, stdout]).toEqual([1, 'Once upon\n']);
    expect(saved(cwd, 'chat.json').at(-1).content[0].content).toHaveLength(100_000);
  });
});

it('keeps a result in the file through a lack of credit', async () => {
  const cwd = folder({ 'tools.mjs': tools });
  const { url } = await serve([reply(toolCall('dump')), failing(400, { message: 'Your credit balance is too low' })]);
  expect((await cli(url, args('--tools', 'tools.mjs', 'a'), { cwd })).code).toBe(1);
  expect(saved(cwd, 'chat.json')[2].content[0].content).toHaveLength(100_000);
});

it('goes on from a file that holds a prompt which got a refusal', async () => {
  const cwd = folder();
  const replyTo = (body) =>
    JSON.stringify(body).includes('Bad') ? reply('Half', { stop_reason: 'refusal' }) : reply('Fine');
  const { url } = await serve([(response, body) => answering(replyTo(body))(response)]);
  expect((await cli(url, args('Bad'), { cwd })).code).toBe(3);
  expect((await cli(url, args('Good'), { cwd })).code).toBe(0);
  expect(saved(cwd, 'chat.json').map(({ content }) => content)).toEqual(['Good', [{ type: 'text', text: 'Fine' }]]);
});

describeOnTerminal('a mend of a stored conversation', () => {
  const STORED = '.claude-rx/conversations/1-1.json';
  const goOn = (url, HOME, prompt) => terminal(url, `claude-rx -n -c ${prompt}`, { env: { HOME } }).ended;

  it('has a backup that -c neither continues nor deletes', async () => {
    const home = folder({ [STORED]: original });
    const backup = backupIn((await goOn((await mending()).url, home, 'a')).stdout);
    writeFileSync(backup, read(backup));
    const healthy = await serve([reply('Yes')]);
    await goOn(healthy.url, home, 'b');
    expect(healthy.requests[0].raw).toContain('Fine');
    expect(holdsContract(saved(backup))).toBe(true);
  });

  it('is not saved without its answer', async () => {
    const home = folder({ [STORED]: original });
    expect((await goOn((await rejectingContract(answering(begun))).url, home, 'a')).code).toBe(1);
    expect([read(home, STORED), readdirSync(join(home, STORED, '..'))]).toEqual([original, ['1-1.json']]);
  });

  it('is not saved, nor is a later answer, while its backup cannot be written', async () => {
    const home = folder({ [STORED]: original, '.claude-rx/backups': 'Not a folder' });
    const { say, output } = await chatting((await mending()).url, '-c', { env: { HOME: home } });
    await say('a', 'Fine');
    await say('b', 'Fine');
    expect(output.stdout).toContain('Cannot save this conversation');
    expect([read(home, STORED), readdirSync(join(home, STORED, '..'))]).toEqual([original, ['1-1.json']]);
  });
});

describeOnTerminal('a mend in a chat', () => {
  it('reaches no later save if its reply fails, and /retry starts from the whole history', async () => {
    const cwd = folder({ 'chat.json': original });
    const { url, requests } = await rejectingContract(answering(begun), answering(reply('Fine')));
    const { say } = await chatting(url, '--history chat.json --retries 0', { cwd });
    await say('a', 'keeps neither');
    await say('/system Be brief');
    await say('/save copy.json', 'Saved');
    const whole = [...messages, { role: 'user', content: 'a' }];
    expect([saved(cwd, 'chat.json'), saved(cwd, 'copy.json')]).toEqual([whole, whole]);

    const before = requests.length;
    await say('/retry', 'before the mend is in');
    expect([requests[before].body.messages, saved(cwd, 'chat.before-mend-1.json')]).toMatchObject([whole, whole]);
  });

  it('is not sent with the next prompt if its reply was stopped', async () => {
    const cwd = folder({ 'chat.json': original });
    const { url, requests } = await rejectingContract(stalling(begun), answering(reply('Fine')));
    const { say, type, sees } = await chatting(url, '--history chat.json --no-markdown', { cwd });
    type('a\r');
    await sees('Once upon');
    type('\x03');
    await sees('keeps neither');
    await sees('\x1b[0J> ');
    const before = requests.length;
    await say('b', 'Fine');
    expect(requests[before].body.messages).toMatchObject([...messages, { content: 'a' }, { content: 'b' }]);
  });

  it('with --no-save writes its backup only at /save', async () => {
    const [cwd, HOME] = [folder({ 'contract.txt': CONTRACT }), folder()];
    const reject = failing(400, { type: 'invalid_request_error', message: 'messages.0.content.0.document: Bad' });
    const isRejected = (body) => body.messages.length > 1 && holdsContract(body);
    const { url } = await serve([(response, body) => (isRejected(body) ? reject : answering(reply('Fine')))(response)]);
    const { say } = await chatting(url, '--no-save -a contract.txt', { cwd, env: { HOME } });
    await say('a', 'Fine');
    await say('b', 'Fine');
    expect([readdirSync(cwd), readdirSync(HOME)]).toEqual([['contract.txt'], []]);
    await say('/save copy.json', 'before the mend is in');
    expect(['copy.json', 'copy.before-mend-1.json'].map((name) => holdsContract(saved(cwd, name)))).toEqual([
      false,
      true,
    ]);
  });
});
