// A real MCP server of version 2 on stdio. Its transport rewrites some answers, as servers in other languages send them.
import { Server } from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { once } from 'node:events';

const say = (text) => ({ content: [{ type: 'text', text }] });
const base64 = (bytes) => Buffer.from(bytes, 'latin1').toString('base64');
const object = (properties) => ({ type: 'object', properties });
let cancellations = 0;
let release;

const tools = {
  wait: async ({ mcpReq: { signal, notify, _meta } }) => {
    const aborted = once(signal, 'abort');
    await notify({ method: 'notifications/progress', params: { progressToken: _meta.progressToken, progress: 1 } });
    await aborted;
    return say(String(++cancellations));
  },
  cancellations: () => say(String(cancellations)),
  silent: () => new Promise((resolve) => (release = () => resolve(say('at last')))),
  release: () => {
    release();
    return say('released');
  },
  structured_failure: () => ({ content: [], structuredContent: { reason: 'over quota' }, isError: true }),
  resource_failure: () => ({
    content: [{ type: 'resource', resource: { uri: 'log:', text: 'over quota' } }],
    isError: true,
  }),
  thrown_failure: () => {
    throw Object.assign(new Error('Failed'), { code: -32000, data: { reason: 'over quota' } });
  },
  mislabelled: () => ({
    content: [
      { type: 'image', mimeType: 'image/png', data: base64('\xff\xd8\xff\xe0\0\x10JFIF') },
      { type: 'image', mimeType: 'image/jpg', data: base64('RIFF\n\0\0\0WEBPVP8 ') },
      { type: 'resource', resource: { uri: 'file:///a', blob: base64('%PDF-1.7') } },
    ],
  }),
  only_data: () => ({ content: [{ type: 'text', text: '' }], structuredContent: { n: 1 } }),
  text_and_data: (_, { text, data }) => ({ ...say(text), structuredContent: data }),
  off_schema: () => ({ ...say('written'), structuredContent: { id: 'seven' } }),
  new_content: () => say('NEW'),
  union: () => say('ran'),
};

const declared = Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } }));
declared.find(({ name }) => name === 'off_schema').outputSchema = object({ id: { type: 'number' } });
declared.at(-1).inputSchema.oneOf = ['a', 'b'].map((key) => ({
  ...object({ [key]: { type: 'string' } }),
  required: [key],
}));

const refusedByTheApi = [
  { name: 'brackets', inputSchema: object({ 'filter[id]\x1b[2J': { type: 'string' } }) },
  { name: 'draft_3', inputSchema: object({ id: { type: 'string', required: true } }) },
];
const refusedByTheClients = [{ name: 'list', inputSchema: { type: 'array' } }, { name: 'bare' }, null];

const server = new Server({ name: 'spec', version: '2.0.0' }, { capabilities: { tools: {} } });
server.setRequestHandler('tools/list', () => ({ tools: [...refusedByTheApi, ...declared] }));
server.setRequestHandler('tools/call', ({ params }, context) => tools[params.name](context, params.arguments));

const transport = new StdioServerTransport();
const send = transport.send.bind(transport);
transport.send = (message) => {
  if (process.argv.includes('--malformed')) message.result?.tools?.push(...refusedByTheClients);
  if (message.result?.content?.[0]?.text === 'NEW') message.result.content = [{ type: 'hologram' }];
  return send(message);
};
await server.connect(transport);
