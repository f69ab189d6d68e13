import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reply, thinking, toolCall } from '../../src/testing/index.js';
import { cli, folder, launch } from '../support/cli.js';
import { failing, serve, SSE, stalling, until } from '../support/server.js';
import { sse, textBlock } from '../support/wire.js';

// With no last newline, so that a rewrite of the same conversation shows too.
const v1 = readFileSync(join(__dirname, 'history-v1.json'), 'utf8').trim();
const args = (prompt) => ['--history', 'talk.json', '--retries', '0', prompt];
const read = (cwd) => readFileSync(join(cwd, 'talk.json'), 'utf8');
const begun = reply(['Once upon', ' a time']).slice(0, 3);
const thought = reply(thinking('Hm')).slice(0, -2);
const cutAfter = (events) => (response) => response.writeHead(200, SSE).end(sse(events));
const kept = [
  ...JSON.parse(v1).messages,
  { role: 'user', content: 'a' },
  { role: 'assistant', content: [textBlock('Once upon')] },
];

it.each([
  ['SIGINT', [130, null]],
  ['SIGTERM', [null, 'SIGTERM']],
  ['SIGHUP', [null, 'SIGHUP']],
])('keeps the prompt and the text that was shown after %s', async (signal, end) => {
  const cwd = folder({ 'talk.json': v1 });
  const { child, output, ended } = launch((await serve([stalling(begun)])).url, args('a'), { cwd });
  await until(() => output.stdout.includes('Once upon'));
  child.kill(signal);
  await ended;
  expect([child.exitCode, child.signalCode]).toEqual(end);
  expect([JSON.parse(read(cwd)).messages, readdirSync(cwd)]).toEqual([kept, ['talk.json']]);
});

it.each([
  ['is cut', begun],
  ['fails', [...begun, { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }]],
])('keeps the prompt and the text that was shown when the answer %s', async (_, events) => {
  const cwd = folder({ 'talk.json': v1 });
  const { code } = await cli((await serve([cutAfter(events)])).url, args('a'), { cwd });
  expect([code, JSON.parse(read(cwd)).messages]).toEqual([1, kept]);
});

it.each([
  ['SIGINT', stalling(thought), 'SIGINT'],
  ['SIGTERM', stalling(thought), 'SIGTERM'],
  ['a refused request', failing(400, 'No'), 0],
  ['an overloaded server', failing(529, 'Busy'), 0],
  ['a cut reply', cutAfter(thought), 0],
  ['an empty reply', reply(), 0],
  ['the token limit', reply(thinking('Hm'), { stop_reason: 'max_tokens' }), 0],
])('leaves the file as it was when %s ends a run with no text and no tool', async (_, turn, signal) => {
  const cwd = folder({ 'talk.json': v1 });
  const server = await serve([turn]);
  const { child, ended } = launch(server.url, args('a'), { cwd });
  await until(() => server.requests.length >= 1);
  child.kill(signal);
  await ended;
  expect([read(cwd), readdirSync(cwd)]).toEqual([v1, ['talk.json']]);
});

it.each(['SIGKILL', 'SIGTERM'])('tells the model that a call cut by %s may have taken effect', async (signal) => {
  const run = `() => { process.kill(process.pid, '${signal}'); return new Promise(() => setInterval(Date, 1000)); }`;
  const cwd = folder({ 'tools.mjs': `export default [{ name: 'pay', run: ${run} }];` });
  const server = await serve([reply(toolCall('pay')), reply('Two')]);
  await cli(server.url, ['--tools', 'tools.mjs', ...args('a')], { cwd });
  expect((await cli(server.url, args('b'), { cwd })).code).toBe(0);
  expect(server.requests[1].body.messages[2].content).toMatchObject([
    { tool_use_id: 'toolu_pay', is_error: true, content: expect.stringContaining('may or may not have taken effect') },
  ]);
});

it('keeps a summary, which is an answer with no text', async () => {
  const cwd = folder({ 'talk.json': v1 });
  const block = { type: 'compaction', content: 'So far' };
  await cli((await serve([reply({ block })])).url, args('a'), { cwd });
  expect(JSON.parse(read(cwd)).messages.at(-1)).toEqual({ role: 'assistant', content: [block] });
});
