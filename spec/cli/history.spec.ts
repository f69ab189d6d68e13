import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { reply, toolCall } from '../../src/testing/index.js';
import { cli, folder, launch, shell } from '../support/cli.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse, textBlock } from '../support/wire.js';

// Users have files like this one. Never edit it: a new format version gets a file of its own.
const v1 = readFileSync(join(__dirname, 'history-v1.json'), 'utf8');
const saved = JSON.parse(v1);
const args = (prompt) => ['--history', 'talk.json', prompt];
const read = (cwd, name = 'talk.json') => JSON.parse(readFileSync(join(cwd, name), 'utf8'));
const exchange = (prompt, answer) => [
  { role: 'user', content: prompt },
  { role: 'assistant', content: [textBlock(answer)] },
];

it.each([{}, { 'talk.json': '' }])('starts a private file, in a folder with %j', async (files) => {
  const cwd = folder(files);
  await cli((await serve([reply('One')])).url, ['-m', 'other', '-s', 'Be kind', ...args('a')], { cwd });
  expect(read(cwd)).toEqual({ ...saved, model: 'other', system: 'Be kind', messages: exchange('a', 'One') });
  expect([statSync(join(cwd, 'talk.json')).mode & 0o777, readdirSync(cwd)]).toEqual([0o600, ['talk.json']]);
});

it.each([
  ['as saved', v1],
  ['with a BOM and CRLF', `\ufeff${v1.trim().replaceAll('\n', '\r\n')}`],
])('continues version 1 %s, through a link', async (_, contents) => {
  const cwd = folder({ 'real.json': contents });
  symlinkSync('real.json', join(cwd, 'talk.json'));
  const server = await serve([reply('One')]);
  await cli(server.url, args('a'), { cwd });
  expect(server.requests[0].body).toMatchObject({ model: saved.model, system: saved.system });
  expect(read(cwd, 'real.json')).toEqual({ ...saved, messages: [...saved.messages, ...exchange('a', 'One')] });
  expect(lstatSync(join(cwd, 'talk.json')).isSymbolicLink()).toBe(true);
});

it.each([
  ['not valid JSON', 'notes'],
  ['not a claude-rx history', '{"messages":[]}'],
  ['version 2', JSON.stringify({ ...saved, version: 2 })],
  ['"messages"', JSON.stringify({ ...saved, messages: [null] })],
])('refuses a file by name and leaves it: %s', async (cause, contents) => {
  const cwd = folder({ 'talk.json': contents });
  const server = await serve([reply('One')]);
  const { code, stderr } = await cli(server.url, args('a'), { cwd });
  expect([code, server.connections, readFileSync(join(cwd, 'talk.json'), 'utf8')]).toEqual([2, 0, contents]);
  expect(stderr).toMatch(new RegExp(`talk.json .*${cause}`));
});

it('sends nothing if the file could not be saved there', async () => {
  const server = await serve([reply('One')]);
  const { code } = await cli(server.url, ['--history', 'gone/talk.json', 'a'], { cwd: folder() });
  expect([code, server.connections]).toEqual([2, 0]);
});

it.each([
  ['Ctrl-C', stalling([]), 'SIGINT'],
  ['kill -9', stalling([]), 'SIGKILL'],
  ['a failed turn', failing(403, 'No'), 0],
])('can be continued after %s, with the finished turn and its result', async (_, second, signal) => {
  const cwd = folder();
  const server = await serve([reply(toolCall('local_time', { timezone: 'UTC' })), second, reply('Two')]);
  const { child, ended } = launch(server.url, args('a'), { cwd });
  await until(() => server.requests.length >= 2);
  child.kill(signal);
  await ended;
  expect((await cli(server.url, args('b'), { cwd })).code).toBe(0);
  expect(read(cwd).messages).toEqual([...server.requests[1].body.messages, ...exchange('b', 'Two')]);
  expect(readdirSync(cwd)).toEqual(['talk.json']);
});

it('keeps the old file when the new one does not fit', async () => {
  const cwd = folder({ 'talk.json': v1 });
  const { url } = await serve([reply('x'.repeat(9000))]);
  const { code, stdout, stderr } = await shell(url, 'ulimit -f 4; claude-rx -n --history talk.json a', { cwd });
  expect([code, stdout.length, read(cwd), readdirSync(cwd)]).toEqual([1, 9001, saved, ['talk.json']]);
  expect(stderr).toContain('Cannot save talk.json');
});

it('has the turn of every simultaneous run that did not refuse to start', async () => {
  const cwd = folder();
  const server = await serve([
    (response) => setTimeout(() => response.writeHead(200, SSE).end(sse(reply('Yes'))), 300),
  ]);
  const results = await Promise.all(['a', 'b', 'c', 'd'].map((prompt) => cli(server.url, args(prompt), { cwd })));
  const refused = results.filter(({ code }) => code !== 0);
  refused.forEach((result) => expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('in use') }));
  expect([read(cwd).messages.length / 2, server.requests.length]).toEqual([4 - refused.length, 4 - refused.length]);
});

it('keeps both conversations when something else changes the file during a run', async () => {
  const cwd = folder();
  const meddle = (response) => {
    writeFileSync(join(cwd, 'talk.json'), v1);
    response.writeHead(200, SSE).end(sse(reply('One')));
  };
  const { code, stderr } = await cli((await serve([meddle])).url, args('a'), { cwd });
  const [copy] = /talk\.json\.conflict-\d+/.exec(stderr);
  expect([code, read(cwd), read(cwd, copy).messages]).toEqual([1, saved, exchange('a', 'One')]);
});
