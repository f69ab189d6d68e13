import type { ChatRequest, Turn } from '../../node.js';
import { wrongUse } from '../failure.js';
import { toObject, toText } from '../files.js';

const FORMAT = 'claude-rx-history';
const VERSION = 1;

/** What a history file holds. */
export type Saved = Pick<ChatRequest, 'model' | 'system'> & { readonly messages: readonly Turn[] };

/** The text of a history file. */
export function formatHistory({ model, system, messages }: Saved): string {
  return `${JSON.stringify({ format: FORMAT, version: VERSION, model, system, messages }, null, 2)}\n`;
}

/** The conversation in a history file; none if it is empty. Any other file is an error that names it. */
export function parseHistory(bytes: Uint8Array, path: string): Saved | undefined {
  const json = toText(Buffer.from(bytes), path);
  if (!json.trim()) return undefined;
  const { format, version, model, system, messages } = toObject(json, path);
  if (format !== FORMAT) throw wrongUse(`${path} is not a claude-rx history file.`);
  if (typeof version === 'number' && version > VERSION) {
    throw wrongUse(`${path} has format version ${version}, which needs a newer claude-rx.`);
  }
  const damaged = Object.entries({
    version: version === VERSION,
    model: typeof model === 'string',
    system: system == null || isContent(system),
    messages: Array.isArray(messages) && messages.every(isTurn),
  }).find(([, sound]) => !sound);
  if (damaged) throw wrongUse(`${path} is damaged: "${damaged[0]}" is missing or malformed.`);
  return { model, system, messages } as Saved;
}

function isTurn(value: unknown): boolean {
  const { role, content } = Object(value) as Record<string, unknown>;
  return (role === 'user' || role === 'assistant' || role === 'system') && isContent(content);
}

function isContent(value: unknown): boolean {
  const isBlock = (block: unknown): boolean => typeof (Object(block) as { type?: unknown }).type === 'string';
  return typeof value === 'string' || (Array.isArray(value) && value.every(isBlock));
}
