import { Client as Client2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as Stdio1 } from '@modelcontextprotocol/sdk/client/stdio.js';
import { resolve } from 'node:path';
import { firstValueFrom } from 'rxjs';
import { converse, mcpTools, ofType } from '../../src/index.js';
import { reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { failure } from '../support/exchange.js';
import { request } from '../support/marbles.js';
import { textBlock } from '../support/wire.js';

describe.each([
  [1, Client1, Stdio1],
  [2, Client2, Stdio2],
])('client %i', (_, Client, Stdio) => {
  async function connect(...flags) {
    const client = new Client({ name: 'spec', version: '1.0.0' });
    const args = [resolve(__dirname, '../support/mcp-oddities.mjs'), ...flags];
    await client.connect(new Stdio({ command: process.execPath, args }));
    const skipped = [];
    return { client, skipped, tools: await mcpTools(client, { onSkip: (error) => skipped.push(error) }) };
  }
  let client, tools, skipped;
  beforeAll(async () => ({ client, tools, skipped } = await connect()));
  afterAll(() => client.close());

  const first = (type, name, input?, from = tools) => {
    const transport = scriptedTransport(reply(toolCall(name, input)), reply('Done'));
    return firstValueFrom(converse(transport, request, { tools: from }).pipe(ofType(type)));
  };
  const resultOf = async (name, input?, from?) => {
    const { type, tool_use_id, ...result } = (await first('tool_end', name, input, from)).result;
    return result;
  };

  it('reports progress, and cancels on the server when the reader leaves', async () => {
    expect((await first('tool_progress', 'wait')).progress).toEqual({ progress: 1 });
    await client.ping();
    expect(await resultOf('cancellations')).toEqual({ content: [textBlock('1')] });
  });

  it('waits for a tool that is silent for a day', async () => {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
    try {
      const result = resultOf('silent');
      await client.ping();
      await jest.advanceTimersByTimeAsync(24 * 3600 * 1000);
      await resultOf('release');
      expect(await result).toEqual({ content: [textBlock('at last')] });
    } finally {
      jest.useRealTimers();
    }
  });

  it.each(['structured_failure', 'resource_failure', 'thrown_failure'])(
    'tells the model the reason of a %s',
    async (name) => expect(await resultOf(name)).toEqual(failure('over quota')),
  );

  it('labels a file by its bytes', async () =>
    expect((await resultOf('mislabelled')).content.map(({ type, source }) => `${type} ${source.media_type}`)).toEqual([
      'image image/jpeg',
      'image image/webp',
      'document application/pdf',
    ]));

  it('sends the data of a result that has no text', async () =>
    expect(await resultOf('only_data')).toEqual({ content: '{"n":1}' }));

  it('does not fail a call whose result breaks its own output schema', async () =>
    expect(await resultOf('off_schema')).toEqual({ content: [textBlock('written'), textBlock('{"id":"seven"}')] }));

  it.each([
    ['Found 2 rows', { rows: [1, 2] }, ['Found 2 rows', '{"rows":[1,2]}']],
    ['{\n  "rows": [1, 2]\n}', { rows: [1, 2] }, ['{\n  "rows": [1, 2]\n}']],
    ['{"rows":2}', { rows: [1, 2] }, ['{"rows":2}', '{"rows":[1,2]}']],
    ['Oslo', { result: 'Oslo' }, ['Oslo']],
    ['Done', { result: 7 }, ['Done', '{"result":7}']],
  ])('sends the text %j with the data %j, and nothing twice', async (text, data, sent) =>
    expect(await resultOf('text_and_data', { text, data })).toEqual({ content: sent.map((text) => textBlock(text)) }),
  );

  it('does not fail a call whose content is of an unknown type', async () =>
    expect(await resultOf('new_content')).toEqual({
      content: [textBlock(expect.stringMatching(/hologram|tool ran/))],
    }));

  it('adapts a union, and checks input against it', async () => {
    expect(await resultOf('union', { a: 'x' })).toEqual({ content: [textBlock('ran')] });
    expect(await resultOf('union', { a: 'x', b: 'y' })).toEqual(failure('oneOf'));
  });

  it('leaves out each tool that the API would refuse, and says why in plain text', () =>
    expect(skipped).toMatchObject([
      { kind: 'config', message: expect.stringMatching(/brackets.*filter\[id\] \[2J/) },
      { kind: 'config', message: expect.stringMatching(/draft_3.*#\/properties\/id\/required/) },
    ]));

  it('keeps the other tools of a list that the client itself refuses', async () => {
    const other = await connect('--malformed');
    try {
      await expect(other.client.listTools({})).rejects.toThrow();
      expect(other.tools.map(({ name }) => name)).toEqual([...tools.map(({ name }) => name), 'bare']);
      expect(other.skipped).toHaveLength(4);
      expect(await resultOf('only_data', {}, other.tools)).toEqual({ content: '{"n":1}' });
    } finally {
      await other.client.close();
    }
  });
});

const listing = (...tools) => ({ listTools: async () => ({ tools }) });

it('warns of a tool that is left out, unless told where to report it', async () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation();
  expect(await mcpTools(listing({ name: 'odd', inputSchema: { type: 'string' } }))).toEqual([]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('odd')]]);
  warn.mockRestore();
});

it('gives each tool a name of its own', async () => {
  const tools = await mcpTools(listing(...['a_b', 'a_b_2', 'a.b'].map((name) => ({ name }))));
  expect(tools.map(({ name }) => name)).toEqual(['a_b', 'a_b_2', 'a_b_3']);
});

it("passes on a client's failure to list", () =>
  expect(mcpTools({ listTools: () => Promise.reject(new Error('Not connected')) })).rejects.toThrow('Not connected'));
