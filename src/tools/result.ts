import { isObject, type ContentBlock, type ToolResultBlock } from '../protocol/messages.js';

/** Each block that a result may hold, with a field that tells it from data that happens to have a `type`. */
const TELLING_FIELD: Readonly<Record<string, string>> = {
  text: 'text',
  image: 'source',
  document: 'source',
  search_result: 'source',
  tool_reference: 'tool_name',
  browser_state: 'type',
};

/** What a tool returned as the content of its result. Blank text, which the API refuses, is left out. */
export function toContent(value: unknown): Pick<ToolResultBlock, 'content'> {
  if (Array.isArray(value) && value.length > 0 && value.every(isBlock)) {
    const content = value.filter((block) => block.type !== 'text' || block.text.trim());
    return content.length > 0 ? { content } : {};
  }
  const content = typeof value === 'string' ? value : (JSON.stringify(value) as string | undefined);
  return content?.trim() ? { content } : {};
}

function isBlock(value: unknown): value is ContentBlock {
  const field = isObject(value) && TELLING_FIELD[value.type as string];
  return Boolean(field && value[field] !== undefined);
}
