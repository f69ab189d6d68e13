import { reply } from '../../src/testing/index.js';
import { cli, folder, oneLine } from '../support/cli.js';
import { serve } from '../support/server.js';

async function sent(files, args) {
  const server = await serve([reply('Hi')]);
  const result = await cli(server.url, [...args, 'Hi'], { cwd: folder(files) });
  return { ...server.requests[0], result };
}

const role = {
  'roles/review.flags': [
    '\ufeff# A reviewer',
    '',
    '  --model other   # the quick one',
    '--max-tokens=99',
    '--system-file "the prompt.md"',
    '-a style.txt',
    '--beta a',
    '-H X-Tag: #1',
    '--no-tools',
  ].join('\r\n'),
  'roles/the prompt.md': '\ufeff---\r\nname: review\r\n---\rBe strict\r\n  \r\n',
  'roles/style.txt': 'Short names',
  'tools.mjs': "export default [{ name: 'mine', run() {} }];",
};

it('takes flags from a file, with paths relative to it', async () => {
  const { body, headers } = await sent(role, ['--flags', 'roles/review.flags']);
  expect(body).toMatchObject({ model: 'other', max_tokens: 99, system: '---\nname: review\n---\nBe strict' });
  expect([body.tools, body.messages[0].content[0].title, headers['x-tag']]).toEqual([undefined, 'style.txt', '#1']);
});

it('lets the command line override a flag or its rival, and add to a repeatable one', async () => {
  const args = ['-m', 'mine', '--flags', 'roles/review.flags', '-s', 'Be kind', '--tools', 'tools.mjs', '--beta', 'b'];
  const { body, headers } = await sent(role, args);
  expect([body.model, body.system, body.tools.length, headers['anthropic-beta']]).toEqual([
    'mine',
    'Be kind',
    2,
    'a,b',
  ]);
});

it.each([
  ['-s Start headings with # or --', 'Start headings with # or --'],
  [`--system 'Say "hi"' # greets`, 'Say "hi"'],
  ['--system "a" or "b"', '"a" or "b"'],
])('reads the line %s', async (line, system) =>
  expect((await sent({ f: line }, ['--flags', 'f'])).body.system).toBe(system),
);

it.each([
  ['#\n--modle x', 'f, line 2: .*Did you mean --model'],
  ['model other', 'line 1: A line holds one flag'],
  ['--model', 'needs a value'],
  ['--cache yes', 'takes no value'],
  ['--model a --cache', 'its own line'],
  ['--flags f', 'cannot name another'],
  ['--system-file gone.md', 'Cannot read .*gone.md'],
  ['--system-file empty.md', 'empty.md is empty'],
  [Buffer.from('--cache', 'utf16le'), 'not UTF-8'],
])('refuses the file %j with the cause', async (f, cause) => {
  const { result, body } = await sent({ f, 'empty.md': '\n' }, ['--flags', 'f']);
  expect([result, body]).toEqual([{ code: 2, stdout: '', stderr: oneLine(cause) }, undefined]);
});
