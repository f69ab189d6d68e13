import { reply, thinking } from '../../src/testing/index.js';
import { cli, describeOnTerminal } from '../support/cli.js';
import { narrowTerminal, stylesOnScreen } from '../support/screen.js';
import { serve, stalling } from '../support/server.js';

const ANSWER = `## Plan

Run the **whole** job each minute, as [the manual](https://a.test/cron) says:

* * * * * /opt/tidy.sh

- It removes *.tmp from C:\\temp\\_old, and __init__ stays
- \\*Nothing\\* else

---

| City | People |
|---|--:|
| 東京 | 14 |

\`\`\`sh
  find /var/tmp -name '*.tmp' -mtime +7 -print -delete  # \x1b[2J
\`\`\``;

const SCREEN = `Plan

Run the whole job each minute, as the
manual (https://a.test/cron) says:

* * * * * /opt/tidy.sh

- It removes *.tmp from C:\\temp\\_old,
  and __init__ stays
- *Nothing* else

${'─'.repeat(39)}

City │ People
─────┼───────
東京 │     14

\`\`\`sh
  find /var/tmp -name '*.tmp' -mtime +7 -print -delete  # \\u001b[2J
\`\`\``;

async function answer(events, args = '', options = {}) {
  const screen = narrowTerminal((await serve([events])).url, `claude-rx ${args} Hi`, 40, options);
  await screen.ended;
  return screen;
}

const cites = (text, ...citations) => ({ block: { type: 'text', text, citations } });
const search = (id, query) => ({
  block: { type: 'server_tool_use', id, name: 'web_search', input: {} },
  deltas: [...JSON.stringify({ query })].map((partial_json) => ({ type: 'input_json_delta', partial_json })),
});
const found = (id, content) => ({ block: { type: 'web_search_tool_result', tool_use_id: id, content } });

describeOnTerminal('an answer on a terminal', () => {
  it.each([
    ['whole', [ANSWER]],
    ['a character at a time', [...ANSWER]],
  ])('is laid out for its width when it arrives %s', async (_, deltas) =>
    expect((await answer(reply(deltas))).text()).toBe(SCREEN),
  );

  it.each([
    ['--no-markdown', '--no-markdown', {}],
    ['NO_COLOR', '', { NO_COLOR: '1' }],
  ])('is as it was written with %s', async (_, args, env) =>
    expect((await answer(reply(ANSWER), args, { env })).text()).toBe(ANSWER.replace('\x1b', '\\u001b')),
  );

  it('shows a word and a mark that have not ended yet', async () => {
    const { url } = await serve([stalling(reply('It is **not ov').slice(0, 3))]);
    await narrowTerminal(url, 'claude-rx Hi', 40).shows('It is **not ov');
  });

  it('has dim thinking, which wraps too, and does not overtake the text before it', async () => {
    const { output } = await answer(
      reply('So', thinking('This thought is longer than one row of text'), 'Yes'),
      '--thinking',
    );
    expect(stylesOnScreen(output.stdout, 40)).toBe('So\n<dim:This thought is longer than one row of>\n<dim:text>\nYes');
  });

  describe('with a web search', () => {
    const [a, b] = ['a', 'b'].map((name) => ({ title: `Page ${name}`, url: `https://${name}.test` }));
    const events = reply(
      'Looking.',
      search('s1', 'tides'),
      found('s1', { type: 'web_search_tool_result_error', error_code: 'unavailable' }),
      search('s2', 'tide times'),
      found('s2', []),
      cites('- High at six.\n', a),
      cites('- Low at noon', b, a, b),
      ', roughly.',
    );

    it('has a line for each search, and a mark for each citation', async () =>
      expect((await answer(events)).text().split('\n')).toEqual([
        'Looking.',
        '→ web_search {"query":"tides"}',
        '✗ web_search: unavailable',
        '→ web_search {"query":"tide times"}',
        '- High at six. [1]',
        '- Low at noon [2][1], roughly.',
        'Sources:',
        '[1] Page a https://a.test',
        '[2] Page b https://b.test',
      ]));

    it('has neither in a pipe', async () =>
      expect((await cli((await serve([events])).url, ['Hi'])).stdout).toBe(
        'Looking.\n- High at six.\n- Low at noon, roughly.\n',
      ));
  });
});

it('gives a pipe every byte of the Markdown', async () =>
  expect((await cli((await serve([reply(ANSWER)])).url, ['Hi'])).stdout).toBe(`${ANSWER}\n`));
