// A real MCP server on stdio, with its tools on two pages.
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { once } from 'node:events';

const say = (text) => ({ content: [{ type: 'text', text }] });
let cancellations = 0;

const tools = {
  'math.add': ({ a, b }) => say(String(a + b)),
  picture: () => ({
    content: [
      { type: 'image', mimeType: 'image/png', data: 'AAAA' },
      { type: 'audio', mimeType: 'audio/wav', data: 'AAAA' },
      { type: 'resource', resource: { uri: 'file:///notes.txt', text: 'notes' } },
    ],
  }),
  broken: () => ({ ...say('out of order'), isError: true }),
  wait: async (_, { signal, sendNotification, _meta: { progressToken } }) => {
    const aborted = once(signal, 'abort');
    await sendNotification({ method: 'notifications/progress', params: { progressToken, progress: 1 } });
    await aborted;
    return say(String(++cancellations));
  },
  cancellations: () => say(String(cancellations)),
};

const declared = Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } }));
const server = new Server({ name: 'spec', version: '1.0.0' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
  params?.cursor ? { tools: declared.slice(2) } : { tools: declared.slice(0, 2), nextCursor: 'second' },
);
server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => tools[params.name](params.arguments, extra));
await server.connect(new StdioServerTransport());
