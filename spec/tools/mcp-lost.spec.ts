import {
  Client as Client2,
  SSEClientTransport as Sse2,
  StreamableHTTPClientTransport as Http2,
} from '@modelcontextprotocol/client';
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport as Sse1 } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport as Http1 } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { lastValueFrom, map, toArray } from 'rxjs';
import { converse, mcpTools, ofType } from '../../src/index.js';
import { reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { folder } from '../support/cli.js';
import { request } from '../support/marbles.js';
import { callsIn, FRAGILE, listen, lostCall } from '../support/mcp.js';

jest.setTimeout(30_000);

describe.each([
  [1, Client1, Http1, Sse1],
  [2, Client2, Http2, Sse2],
])('client %i', (_, Client, Http, Sse) => {
  let client;
  afterEach(() => client.close());

  async function start(mode) {
    const cwd = folder();
    const { url } = await listen([FRAGILE, mode], { cwd });
    client = new Client({ name: 'spec', version: '1.0.0' });
    const connect = () => client.connect(new (mode === 'sse' ? Sse : Http)(new URL(url)));
    await connect();
    const tools = await mcpTools(client);
    const resultsOf = (names, prepare?) => {
      const replies = names.map((name, at) => reply(toolCall(name, {}, `toolu_${at}`)));
      const event$ = converse(scriptedTransport(...replies, reply('Done')), request, { tools, prepare });
      return lastValueFrom(
        event$.pipe(
          ofType('tool_end'),
          map(({ result }) => result),
          toArray(),
        ),
      );
    };
    return { cwd, connect, resultsOf };
  }

  it.each([
    ['http', 'die'],
    ['resumable', 'die'],
    ['sse', 'die'],
    ['http', 'end_response'],
    ['http', 'cut_response'],
    ['http', 'status_202'],
    ['http', 'empty_json'],
  ])('gives an error result over %s for the call %s, and does not send it again', async (mode, tool) => {
    const { cwd, resultsOf } = await start(mode);
    expect(await resultsOf([tool])).toMatchObject([lostCall]);
    expect(callsIn(cwd)).toEqual([tool]);
  });

  it('waits for a response that the server pauses and resumes', async () => {
    const { resultsOf } = await start('resumable');
    expect(await resultsOf(['pause_response'])).toMatchObject([{ content: [{ text: 'resumed' }] }]);
  });

  it.each(['http', 'json', 'sse'])('reports no error to the client for calls that %s answers', async (mode) => {
    const { resultsOf } = await start(mode);
    client.onerror = jest.fn();
    expect(await resultsOf(['session', 'session'])).toMatchObject(Array(2).fill({ content: [{ type: 'text' }] }));
    expect(client.onerror).not.toHaveBeenCalled();
  });

  it('goes on in a new session when `prepare` connects the client again', async () => {
    const { connect, resultsOf } = await start('http');
    const prepare = async (next) => {
      await client.ping().catch(() => client.close().then(connect));
      return next;
    };
    const results = await resultsOf(['expire', 'session', 'end_response', 'session'], prepare);
    expect(results.slice(2)).toMatchObject([lostCall, { content: results[1].content }]);
    await expect(resultsOf(['die'], prepare)).rejects.toThrow('fetch failed');
  });
});
