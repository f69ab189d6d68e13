import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { mcpTools, type Tool } from '../../node.js';
import { causeOf, wrongUse } from '../failure.js';
import type { Flags } from '../flags.js';
import { clip, endLine, note, status } from '../screen.js';
import { readServers, type Server } from './config.js';
import { ProcessGroupTransport } from './process-group.js';

const MAX_NAME = 64;
const UNSUPPORTED_VERSION = -32022;
const LOG_KEPT = 600;
/** How long a remote server gets to end its session. */
const FAREWELL_MS = 1000;

/** Does `work` with flags that can start the servers of `--mcp`, and ends all that it started. */
export async function withServers(flags: Flags, work: (flags: Flags) => Promise<number>): Promise<number> {
  const servers = [...(await readServers(flags.mcp ?? []))];
  const transports: Transport[] = [];

  const open = (server: Server): Transport => {
    const transport = toTransport(server);
    transports.push(transport);
    return transport;
  };

  const startServers = async (taken: readonly string[]): Promise<Tool[]> => {
    status(`Starting ${servers.map(([name]) => name).join(', ')}…`);
    const started = servers.map(async ([name, server]) => ({ server: name, tools: await start(name, server, open) }));
    const lists = await Promise.all(started);
    endLine();
    return withDistinctNames(lists, taken);
  };

  try {
    return await work(servers.length > 0 ? { ...flags, startServers } : flags);
  } finally {
    await Promise.allSettled(transports.map(disconnect));
  }
}

function toTransport(server: Server): Transport {
  if ('url' in server) {
    const options = { requestInit: { headers: server.headers } };
    return new (server.sse ? SSEClientTransport : StreamableHTTPClientTransport)(server.url, options);
  }
  // Windows has no process groups.
  if (process.platform === 'win32') return new StdioClientTransport({ ...server, stderr: 'pipe' });
  return new ProcessGroupTransport(server);
}

/** The older handshake comes first, because some older servers exit at the question that opens the newer one. */
async function start(
  name: string,
  server: Server,
  open: (server: Server) => Transport,
  mode: 'legacy' | 'auto' = 'legacy',
): Promise<Tool[]> {
  const transport = open(server);
  const lastLog = keepEnd((transport as Partial<ProcessGroupTransport>).stderr);
  const client = new Client({ name: 'claude-rx', version: VERSION }, { versionNegotiation: { mode } });
  try {
    await client.connect(transport);
    if (!client.getServerCapabilities()?.tools) return [];
    return await mcpTools(client, { onSkip: ({ message }) => note(`claude-rx: MCP server ${name}: ${message}`) });
  } catch (error) {
    if (mode === 'legacy' && isTooOld(error))
      return disconnect(transport).then(() => start(name, server, open, 'auto'));
    const what = 'url' in server ? server.url.origin : [server.command, server.cwd].filter(Boolean).join(' in ');
    const cause = whyNot(error);
    throw wrongUse(`The MCP server ${name} (${what}) did not start: ${cause}.${lastLog() && ` It said: ${lastLog()}`}`);
  }
}

/** The client's message leaves out the HTTP status, which is all that a bare 401 or 404 has to say. */
function whyNot(error: unknown): string {
  const { cause = error, status: code } = error as { cause?: unknown; status?: unknown };
  const words = clip(causeOf(cause)).trim();
  return typeof code === 'number' && !words.includes(String(code)) ? `${words} (HTTP ${code})` : words;
}

/** Over HTTP, the protocol's code for an unsupported version is only quoted in the message. */
function isTooOld(error: unknown): boolean {
  const { code, message } = error as { code?: unknown; message?: string };
  return code === UNSUPPORTED_VERSION || String(message).includes(String(UNSUPPORTED_VERSION));
}

/** Reads a log, which would otherwise mix with the answer. Returns the way to get its end, less any stack trace. */
function keepEnd(log?: NodeJS.ReadableStream): () => string {
  let end = '';
  log?.setEncoding('utf8').on('data', (text: string) => {
    end = (end + text.replace(/^ {2,8}at .*/gm, '')).slice(-LOG_KEPT);
  });
  return () => end.replace(/\s+/g, ' ').trim();
}

async function disconnect(transport: Transport): Promise<void> {
  if (transport instanceof StreamableHTTPClientTransport) {
    await Promise.race([transport.terminateSession().catch(() => undefined), sleep(FAREWELL_MS)]);
  }
  await transport.close();
}

/** A tool keeps its name unless another has it too. Then its server's name goes before it. */
function withDistinctNames(lists: { server: string; tools: Tool[] }[], taken: readonly string[]): Tool[] {
  const all = lists.flatMap(({ server, tools }) => tools.map((tool) => ({ server, tool })));
  const uses = new Map(taken.map((name) => [name, 1]));
  for (const { tool } of all) uses.set(tool.name, (uses.get(tool.name) ?? 0) + 1);
  return all.map(({ server, tool }) => {
    if (uses.get(tool.name) === 1) return tool;
    const prefixed = `${server.replace(/[^\w-]/g, '_').slice(0, MAX_NAME / 2)}_${tool.name}`;
    let name = prefixed.slice(0, MAX_NAME);
    for (let number = 2; uses.has(name); number++) name = `${prefixed.slice(0, MAX_NAME - 6)}_${number}`;
    uses.set(name, 1);
    return { ...tool, name };
  });
}
