import { isObject, isString } from '../protocol/json.js';

/** How the files that the API takes begin. */
const SIGNATURES: readonly (readonly [string, RegExp])[] = [
  ['image/jpeg', /^\xff\xd8\xff/],
  ['image/png', /^\x89PNG/],
  ['image/gif', /^GIF8/],
  ['image/webp', /^RIFF.{4}WEBP/s],
  ['application/pdf', /^%PDF-/],
];

/** What an MCP server answered to a call, as a tool's result. Throws its reason if it is a failure. */
export function fromMcpResult(result: unknown): unknown {
  const { content, isError, _meta, ...rest } = fieldsOf(result);
  const blocks = [content ?? []].flat().map(toBlock);
  const data = rest.structuredContent ?? (Object.keys(rest).length > 0 ? rest : undefined);
  if (!isError) return blocks.some(({ text }) => text?.trim() !== '') ? blocks : data;
  // Servers are asked to repeat their data as text.
  const reasons = new Set([...blocks.map(({ text }) => text), JSON.stringify(data)]);
  throw new Error([...reasons].filter(Boolean).join('\n'));
}

function toBlock(item: unknown): { readonly type: string; readonly text?: string; readonly source?: object } {
  const { type, resource = item } = fieldsOf(item);
  const { text, data, blob = data, mimeType, uri = '' } = fieldsOf(resource);
  if (isString(text)) return { type: 'text', text };
  if (!isString(blob) || !blob) return { type: 'text', text: JSON.stringify(item) };
  const media_type = mediaTypeOf(blob, mimeType);
  if (!media_type)
    return { type: 'text', text: `[${String(mimeType || type)} content, which cannot be shown] ${String(uri)}` };
  return {
    type: media_type === 'application/pdf' ? 'document' : 'image',
    source: { type: 'base64', media_type, data: blob },
  };
}

/** The API refuses a file whose label is wrong, so its first bytes outrank the label. */
function mediaTypeOf(base64: string, label: unknown): string | undefined {
  const start = atob(/^([A-Za-z\d+/]{4}){0,4}/.exec(base64)![0]);
  const known =
    SIGNATURES.find(([, signature]) => signature.test(start)) ?? SIGNATURES.find(([type]) => type === label);
  return known?.[0];
}

const fieldsOf = (value: unknown): Record<string, unknown> => (isObject(value) ? value : {});
