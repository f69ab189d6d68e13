import { reply, toolCall } from '../../src/testing/index.js';
import { cli, describeOnTerminal, folder, oneLine, terminal } from '../support/cli.js';
import { serve } from '../support/server.js';

const TOOLS = `const input = { type: 'object' };
  const run = () => 'ran';
  const asNumber = { '~standard': { version: 1, vendor: 'test', validate: ({ sum }) => ({ value: { sum: +sum } }),
    jsonSchema: { input: () => input } } };
  export default [
    { name: 'read_file', input, run },
    { name: 'read_url', input, run, needsApproval: false },
    { name: 'write_file', input, run, needsApproval: true },
    { name: 'pay', input: asNumber, run, needsApproval: ({ sum }) => sum > 100 },
  ];`;
const withTools = () => ({ cwd: folder({ 't.mjs': TOOLS }) });
const DENIED = 'The user denied this call.';

/** A server whose model makes the given calls, each a name or a name and an input, and then says "Done". */
async function calling(...calls) {
  const blocks = calls.map((call, at) => toolCall([call].flat()[0], [call].flat()[1] ?? {}, `id${at}`));
  const server = await serve([reply(...blocks), reply('Done')]);
  const results = () => server.requests[1].body.messages[2].content.map(({ content }) => content);
  return Object.assign(server, { results });
}

describeOnTerminal.each([
  ['with a piped prompt', (args) => `echo Hi | claude-rx --tools t.mjs ${args}`, false],
  ['in a chat', (args) => `claude-rx --tools t.mjs ${args}`, true],
])('%s', (_, command, isChat) => {
  /** Expects exactly these questions, as pairs of a tool and the answer. Returns what the terminal showed. */
  async function answer(server, args, questions) {
    const screen = terminal(server.url, command(args), withTools());
    if (isChat) await screen.sees('> ').then(() => screen.type('Hi\r'));
    for (const [tool, keys] of questions) {
      await screen.sees(`Run ${tool}? [y/a/N] `);
      screen.type(`${keys}\r`);
    }
    await screen.sees('Done');
    return screen.output.stdout.replaceAll('\r\n', '\n');
  }

  it('takes "a" for that tool alone, and passes on the reason for a denial', async () => {
    const server = await calling('read_file', 'write_file', 'read_file', 'write_file', 'write_file', 'read_url');
    await answer(server, '--approve', [
      ['read_file', 'a'],
      ['write_file', 'No, use b.txt'],
      ['write_file', 'no tests yet'],
      ['write_file', 'no'],
      ['read_url', 'Y'],
    ]);
    const because = (reason) => `The user denied this call: ${reason}`;
    expect(server.results()).toEqual(['ran', because('use b.txt'), 'ran', because('no tests yet'), DENIED, 'ran']);
  });

  it('does not ask about the tools of --allow', async () => {
    const server = await calling('read_file', 'read_url', 'pay', 'write_file');
    await answer(server, "--approve --allow 'read_*' --allow 'p?y'", [['write_file', '']]);
    expect(server.results()).toEqual(['ran', 'ran', 'ran', DENIED]);
  });

  it('honours needsApproval without --approve, and shows the input that the tool would get', async () => {
    const server = await calling('read_file', ['pay', { sum: '5' }], ['pay', { sum: '5e5' }]);
    expect(await answer(server, '', [['pay', 'n']])).toContain('pay is called with:\n  sum: 500000\n');
    expect(server.results()).toEqual(['ran', 'ran', DENIED]);
  });

  it('shows line breaks as such, and spells out what would be hidden', async () => {
    const input = { text: 'one\npath: b\x1b[2K\rx\u202e\u200b', path: 'a', n: '5', 'a\nb': [true, {}] };
    const shown = await answer(await calling(['write_file', input]), '', [['write_file', 'y']]);
    const lines = ['text:', '  │ one', '  │ path: b\\u001b[2K\\rx\\u202e\\u200b', 'path: a', 'n: "5"', '"a\\nb":'];
    expect(shown).toContain([...lines, '  [1]: true', '  [2]: {}'].map((line) => `  ${line}\n`).join(''));
  });
});

describeOnTerminal('patterns', () => {
  const run = (server, args) => terminal(server.url, `claude-rx --tools t.mjs ${args} Hi`, withTools()).ended;

  it('declares and runs only the tools of --only-tools', async () => {
    const server = await calling('read_file', 'write_file');
    const serverTools = `-o 'tools=[{"type":"web_search_20250305","name":"web_search"}]'`;
    await run(server, `--only-tools 'read_*' --only-tools pay ${serverTools}`);
    expect(server.requests[0].body.tools.map(({ name }) => name)).toEqual(['read_file', 'read_url', 'pay']);
    expect(server.results()).toEqual(['ran', expect.not.stringMatching(/^ran$/)]);
  });

  it.each(['--allow read', '--only-tools read.file'])('lists the tools when %s matches none', async (args) => {
    const server = await calling('pay');
    const { code, stdout } = await run(server, args);
    expect([code, server.connections]).toEqual([2, 0]);
    expect(stdout).toContain(
      `${args} matches no tool. The tools are: local_time, read_file, read_url, write_file, pay.`,
    );
  });
});

it('with no terminal, denies a call that needs approval unless --allow names its tool', async () => {
  const server = await calling('write_file', ['pay', { sum: 500 }], 'read_file');
  const { code, stderr } = await cli(server.url, ['--tools', 't.mjs', '--allow', 'pay', 'Hi'], withTools());
  expect([code, server.results(), stderr]).toEqual([0, [DENIED, 'ran', 'ran'], oneLine('--allow write_file')]);
});

it('says that --allow alone restricts nothing', async () => {
  const { stderr } = await cli((await serve([reply('Hi')])).url, ['--allow', 'local_*', 'Hi']);
  expect(stderr).toEqual(oneLine('Without --approve'));
});
