import { ClaudeError, messageOf } from '../protocol/errors.js';
import { isObject } from '../protocol/json.js';
import { failLostRequests } from './mcp-watch.js';

interface McpTool {
  readonly name: string;
  readonly description?: string | undefined;
  readonly inputSchema: Readonly<Record<string, unknown>>;
}

interface Page {
  readonly tools: readonly McpTool[];
  readonly nextCursor?: string | undefined;
}

/** The part of a connected `Client` that is used here: of `@modelcontextprotocol/sdk` 1, or of `…/client` 2. */
export interface McpClient {
  listTools(params: { cursor?: string }): Promise<Page>;
  callTool(
    params: { name: string; arguments: Record<string, unknown> },
    resultSchema: undefined,
    options: { signal: AbortSignal; onprogress: (progress: unknown) => void; resetTimeoutOnProgress: boolean },
  ): Promise<object>;
}

/** The clients give up after 60 s unless told otherwise. This is the longest that a timer can wait: 24 days. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** A schema that takes everything: as client 1 reads one, and as client 2 does. */
const ANY_RESULT = {
  safeParse: (data: unknown) => ({ success: true, data }),
  '~standard': { version: 1, vendor: 'claude-rx', validate: (value: unknown) => ({ value }) },
};

/** Every page of the server's tools, unchecked. */
export async function listAll(client: McpClient): Promise<unknown[]> {
  const pages = new Map<string | undefined, Page>();
  let cursor: string | undefined;
  do {
    if (pages.has(cursor)) throw new ClaudeError('protocol', 'The MCP server lists the same page of tools twice');
    const page = await listPage(client, cursor ? { cursor } : {});
    pages.set(cursor, page);
    cursor = page.nextCursor;
  } while (cursor);
  return [...pages.values()].flatMap(({ tools }) => tools);
}

/** Both clients refuse a whole list for one malformed tool. Their `request` can fetch it unchecked. */
async function listPage(client: McpClient, params: { cursor?: string }): Promise<Page> {
  try {
    return await client.listTools(params);
  } catch (refusal) {
    const { request } = client as { request?: (message: object, schema: object) => Promise<Page> };
    const page = await request?.call(client, { method: 'tools/list', params }, ANY_RESULT);
    if (!page || !Array.isArray(page.tools)) throw refusal;
    return page;
  }
}

/**
 * The server's answer to a call. Both clients check it against the tool's output schema, and would throw after the
 * tool has done its work. Client 2 is given a definition without that schema; client 1 shows us the answer first.
 */
export async function call(
  client: McpClient,
  toolDefinition: McpTool,
  input: Record<string, unknown>,
  listeners: { readonly signal: AbortSignal; readonly onprogress: (progress: unknown) => void },
): Promise<unknown> {
  // On each call, since the client may have been connected again.
  failLostRequests(client);
  let answer: unknown;
  const safeParse = (data: unknown): unknown => {
    answer = data;
    return ANY_RESULT.safeParse(data);
  };
  const options = { ...listeners, timeout: NO_TIMEOUT, resetTimeoutOnProgress: true };
  // Client 1 reads the second argument as the result's schema, and client 2 as the options. This one is both, so
  // that a wrapped client need not be told apart.
  const second = { ...options, toolDefinition, safeParse } as never;
  try {
    return await client.callTool({ name: toolDefinition.name, arguments: input }, second, options);
  } catch (thrown) {
    return answer ?? asResult(thrown);
  }
}

function asResult(thrown: unknown): object {
  const { code, data } = isObject(thrown) ? thrown : ({} as Record<string, unknown>);
  const say = (text: string): object[] => [{ type: 'text', text }];
  if (code === 'INVALID_RESULT')
    return { content: say(`The tool ran, but its result cannot be read: ${messageOf(thrown)}`) };
  return { isError: true, content: say(messageOf(thrown)), ...(data !== undefined && { structuredContent: data }) };
}
