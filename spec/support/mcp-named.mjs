// A real MCP server of the SDK's version 2, whose tool `whoami` tells its environment.
// With the argument `http` it listens on a loopback port, which it prints, and wants the header x-token.
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';

const { PID_FILE, STUBBORN, LEGACY: legacy } = process.env;

function create() {
  const server = new McpServer({ name: 'named', version: '1.0.0' });
  server.registerTool('whoami', {}, () => ({ content: [{ type: 'text', text: JSON.stringify(process.env) }] }));
  server.registerTool('crash', {}, () => process.exit(1));
  return server;
}

if (STUBBORN) {
  process.on('SIGTERM', () => undefined);
  setTimeout(() => process.exit(), 60_000);
}
if (PID_FILE) writeFileSync(PID_FILE, String(process.pid));
console.error('A line of its log');

if (process.argv[2] === 'http') {
  const handle = toNodeHandler(createMcpHandler(create, { legacy }));
  const listener = createServer((request, response) =>
    request.headers['x-token'] === 'open' ? handle(request, response) : response.writeHead(403).end('No token'),
  );
  listener.listen(0, '127.0.0.1', () => console.log(listener.address().port));
} else {
  serveStdio(create, { legacy });
}
