import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reply, toolCall } from '../../src/testing/index.js';
import { cli, folder } from '../support/cli.js';
import { failing, serve, SSE } from '../support/server.js';
import { sse } from '../support/wire.js';

const tools = `export default [{ name: 'dump', run: () => 'Start'.padEnd(100_000, '.') }];`;
const answering = (events) => (response) => response.writeHead(200, SSE).end(sse(events));
const saved = (cwd) => JSON.parse(readFileSync(join(cwd, 'talk.json'), 'utf8')).messages;
const say = ({ url }, cwd, prompt) =>
  cli(url, ['-n', '--tools', 'tools.mjs', '--history', 'talk.json', prompt], { cwd });

it('keeps a result in the file through a lack of credit, and saves the mend that is accepted later', async () => {
  const cwd = folder({ 'tools.mjs': tools });
  const broke = await serve([reply(toolCall('dump')), failing(400, { message: 'Your credit balance is too low' })]);
  expect((await say(broke, cwd, 'a')).code).toBe(1);
  expect(saved(cwd)[2].content[0].content).toHaveLength(100_000);

  const fits = (body) => JSON.stringify(body).length < 50_000;
  const small = await serve([
    (response, body) => (fits(body) ? answering(reply('Fine')) : failing(413, 'Nope'))(response),
  ]);
  expect(await say(small, cwd, 'b')).toMatchObject({
    code: 0,
    stdout: 'Fine\n',
    stderr: 'claude-rx: Mended a history that the API refused: shortened a tool result.\n',
  });
  expect(saved(cwd)[2].content[0].content).toMatch(/^Start\.{1995}\n\[Left out/);
  expect([(await say(small, cwd, 'c')).code, small.requests.length]).toEqual([0, 3]);
});

it('goes on from a file that holds a prompt which got a refusal', async () => {
  const cwd = folder({ 'tools.mjs': tools });
  const replyTo = (body) =>
    JSON.stringify(body).includes('Bad') ? reply('Half', { stop_reason: 'refusal' }) : reply('Fine');
  const server = await serve([(response, body) => answering(replyTo(body))(response)]);
  expect([(await say(server, cwd, 'Bad')).code, (await say(server, cwd, 'Good')).code]).toEqual([3, 0]);
  expect(saved(cwd).map(({ content }) => content)).toEqual(['Good', [{ type: 'text', text: 'Fine' }]]);
});
