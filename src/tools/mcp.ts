import { Observable } from 'rxjs';
import { ClaudeError } from '../protocol/errors.js';
import type { Tool } from './tool.js';

interface McpTool {
  readonly name: string;
  readonly description?: string;
  readonly inputSchema: Readonly<Record<string, unknown>>;
}

interface McpContent {
  readonly type: string;
  readonly text?: string;
  readonly data?: string;
  readonly blob?: string;
  readonly mimeType?: string;
  readonly uri?: string;
  readonly resource?: Omit<McpContent, 'type'>;
}

interface McpResult {
  readonly content?: readonly McpContent[];
  readonly structuredContent?: unknown;
  readonly isError?: boolean;
}

/** The part of a connected `Client` of `@modelcontextprotocol/sdk` that is used here. */
export interface McpClient {
  listTools(params: { cursor?: string }): Promise<{ tools: readonly McpTool[]; nextCursor?: string }>;
  callTool(
    params: { name: string; arguments: Record<string, unknown> },
    resultSchema: undefined,
    options: { signal: AbortSignal; onprogress: (progress: unknown) => void; resetTimeoutOnProgress: boolean },
  ): Promise<object>;
}

/**
 * All the tools of a connected MCP client, from every page of its list. Their progress is reported, and abandoning a
 * run cancels them on the server. A name that the API would refuse is respelled.
 */
export async function mcpTools(client: McpClient): Promise<Tool[]> {
  const tools = new Map<string, Tool>();
  const visited = new Set<string | undefined>();
  let cursor: string | undefined;
  do {
    if (visited.has(cursor)) throw new ClaudeError('protocol', 'The MCP server lists the same page of tools twice');
    visited.add(cursor);
    const page = await client.listTools(cursor ? { cursor } : {});
    for (const tool of page.tools) {
      const spelled = tool.name.replace(/[^\w-]/g, '_').slice(0, 64);
      const name = tools.has(spelled) ? `${spelled.slice(0, 56)}_${tools.size}` : spelled;
      tools.set(name, toTool(client, tool, name));
    }
    cursor = page.nextCursor;
  } while (cursor);
  return [...tools.values()];
}

function toTool(client: McpClient, { name, description, inputSchema }: McpTool, apiName: string): Tool {
  return {
    name: apiName,
    description,
    input: inputSchema,
    run: (input: Record<string, unknown>, { signal }) =>
      new Observable((subscriber) => {
        const onprogress = (progress: unknown): void => subscriber.next(progress);
        client
          .callTool({ name, arguments: input }, undefined, { signal, onprogress, resetTimeoutOnProgress: true })
          .then((result) => {
            subscriber.next(toResult(result));
            subscriber.complete();
          })
          .catch((error: unknown) => subscriber.error(error));
      }),
  };
}

function toResult({ content = [], structuredContent, isError }: McpResult): unknown {
  if (isError) throw new Error(content.map(({ text }) => text ?? '').join('\n'));
  return content.length > 0 ? content.map(toBlock) : structuredContent;
}

function toBlock(item: McpContent): object {
  const { text, data, blob = data, mimeType = '', uri } = item.resource ?? item;
  if (text !== undefined) return { type: 'text', text };
  const source = { type: 'base64', media_type: mimeType, data: blob };
  if (blob && /^image\/(jpeg|png|gif|webp)$/.test(mimeType)) return { type: 'image', source };
  if (blob && mimeType === 'application/pdf') return { type: 'document', source };
  return {
    type: 'text',
    text: blob ? `[${mimeType || item.type} content, which cannot be shown] ${uri ?? ''}` : JSON.stringify(item),
  };
}
