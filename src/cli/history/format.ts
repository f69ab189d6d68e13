import type { ChatRequest, Turn } from '../../node.js';
import { isTurn } from '../../protocol/well-formed.js';
import { wrongUse } from '../failure.js';
import { toObject, toText } from '../files.js';

const FORMAT = 'claude-rx-history';
const VERSION = 1;

/** What a history file holds. */
export interface Saved extends Pick<ChatRequest, 'model' | 'system'> {
  readonly messages: readonly Turn[];
  /** The file's other fields, such as a note that its user added. They are written back as they are. */
  readonly otherFields?: Readonly<Record<string, unknown>>;
}

/** The text of a history file. */
export function formatHistory({ model, system, messages, otherFields }: Saved): string {
  return `${JSON.stringify({ format: FORMAT, version: VERSION, ...otherFields, model, system, messages }, null, 2)}\n`;
}

/** The conversation in a history file; none if it is empty. Any other file is an error that names it. */
export function parseHistory(bytes: Uint8Array, path: string): Saved | undefined {
  const json = toText(Buffer.from(bytes), path);
  if (!json.trim()) return undefined;
  const { format, version, model, system, messages, ...otherFields } = toObject(json, path);
  if (format !== FORMAT) throw wrongUse(`${path} is not a claude-rx history file.`);
  if (typeof version === 'number' && version > VERSION) {
    throw wrongUse(`${path} has format version ${version}, which needs a newer claude-rx.`);
  }
  const damaged = Object.entries({
    version: version === VERSION,
    model: typeof model === 'string',
    system: system == null || isTurn({ role: 'system', content: system }),
    messages: Array.isArray(messages),
  }).find(([, isValid]) => !isValid);
  if (damaged) throw wrongUse(`${path} is damaged: "${damaged[0]}" is missing or malformed.`);
  const badTurn = (messages as unknown[]).findIndex((turn) => !isTurn(turn));
  if (badTurn >= 0) {
    const expected = 'a "role" of user, assistant or system, and a "content" of text or of well-formed blocks';
    throw wrongUse(`${path} is damaged: turn ${badTurn + 1} of "messages" needs ${expected}.`);
  }
  return { model, system, messages, otherFields } as Saved;
}
