// A real MCP server of the SDK's version 2, whose tool `whoami` tells its environment, its folder and its arguments.
// With the argument `http` it listens on a loopback port, which it prints, and wants the header x-token.
// REJECT_WITH and REJECT_STATUS set the code and the HTTP status of its answer to `initialize`, as other SDKs give them.
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';

const { PID_FILE, STUBBORN, LEGACY: legacy, REJECT_WITH, REJECT_STATUS } = process.env;

function create() {
  const server = new McpServer({ name: 'named', version: '1.0.0' });
  server.registerTool('whoami', {}, () => ({
    content: [
      { type: 'text', text: JSON.stringify({ ...process.env, cwd: process.cwd(), args: process.argv.slice(2) }) },
    ],
  }));
  server.registerTool('crash', {}, () => process.exit(1));
  return server;
}

if (STUBBORN) {
  process.on('SIGTERM', () => undefined);
  setTimeout(() => process.exit(), 60_000);
}
if (PID_FILE) writeFileSync(PID_FILE, String(process.pid));
console.error('A line of its log');

const rejection = (id) => ({ jsonrpc: '2.0', id, error: { code: Number(REJECT_WITH), message: 'No' } });

if (process.argv[2] === 'http') {
  const handle = toNodeHandler(createMcpHandler(create, { legacy }));
  const listener = createServer((request, response) => {
    if (request.headers['x-token'] !== 'open') return response.writeHead(403).end('No token');
    if (!REJECT_WITH || request.headers['mcp-method']) return handle(request, response);
    response.writeHead(Number(REJECT_STATUS), { 'content-type': 'application/json' }).end(JSON.stringify(rejection(0)));
  });
  listener.listen(0, '127.0.0.1', () => console.log(listener.address().port));
} else {
  const transport = new StdioServerTransport();
  const send = transport.send.bind(transport);
  transport.send = (message) => send(REJECT_WITH && message.error ? rejection(message.id) : message);
  serveStdio(create, { legacy, transport });
}
