/** Fields that these types do not name still travel, in both directions. */
interface Open {
  readonly [field: string]: unknown;
}

/** Text, with the sources that it cites. */
export interface TextBlock extends Open {
  readonly type: 'text';
  readonly text: string;
  readonly citations?: readonly Open[] | null;
}

/** The model's reasoning. Only a signed block can be sent back. */
export interface ThinkingBlock extends Open {
  readonly type: 'thinking';
  readonly thinking: string;
  readonly signature?: string;
}

/** A call of a tool. The client answers `tool_use`; the API answers the other two. */
export interface ToolUseBlock extends Open {
  readonly type: 'tool_use' | 'server_tool_use' | 'mcp_tool_use';
  readonly id: string;
  readonly name: string;
  readonly input: Open;
}

/** The client's answer to one `tool_use`. */
export interface ToolResultBlock extends Open {
  readonly type: 'tool_result';
  readonly tool_use_id: string;
  readonly content?: string | readonly ContentBlock[];
  readonly is_error?: boolean;
}

interface OpaqueBlock extends Open {
  readonly type: 'redacted_thinking' | 'image' | 'document' | 'compaction' | 'fallback' | `${string}_tool_result`;
}

/** A block as it is read. Closed so that `type` narrows it; at run time, blocks of other types occur too. */
export type ContentBlock = TextBlock | ThinkingBlock | ToolUseBlock | ToolResultBlock | OpaqueBlock;

/** A block as it is sent: any object with a `type`. */
export type InputBlock = { readonly type: string } | (Open & { readonly type: string });

/** One turn of a history. */
export interface Turn<Block = InputBlock> {
  readonly role: 'user' | 'assistant' | 'system';
  readonly content: string | readonly Block[];
}

/** The body of `POST /v1/messages`, in the API's own spelling. The transport adds `stream: true`. */
export interface MessageRequest extends Open {
  readonly model: string;
  readonly max_tokens: number;
  readonly messages: readonly Turn[];
  readonly system?: string | readonly InputBlock[];
  readonly tools?: readonly object[];
}

/** Token counts. A count that the server did not report is absent, not zero. */
export interface Usage extends Open {
  readonly input_tokens?: number;
  readonly output_tokens?: number;
  readonly cache_creation_input_tokens?: number | null;
  readonly cache_read_input_tokens?: number | null;
}

/** One reply of the model. */
export interface Message extends Open {
  readonly id?: string;
  readonly model?: string;
  readonly role: 'assistant';
  readonly content: readonly ContentBlock[];
  readonly stop_reason?: string | null;
  readonly usage?: Usage;
  readonly container?: (Open & { readonly id: string }) | null;
}

/** Whether `value` is what JSON calls an object. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether `value` is a string. */
export function isString(value: unknown): value is string {
  return typeof value === 'string';
}

/** Whether `value` is a block with the fields that this library reads. */
export function isBlock(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { type, id, name, text } = value;
  if (type === 'tool_use') return isString(id) && isString(name);
  return isString(type) && (type !== 'text' || isString(text ?? ''));
}

/** Whether `value` is a turn of a history. */
export function isTurn(value: unknown): boolean {
  if (!isObject(value)) return false;
  const { role, content } = value;
  const hasContent = isString(content) || (Array.isArray(content) && content.every(isBlock));
  return hasContent && (role === 'user' || role === 'assistant' || role === 'system');
}

/** The value that `json` spells, or `undefined` if it is not JSON. */
export function tryParse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
