import { ClaudeError, messageOf } from '../protocol/errors.js';
import { isString } from '../protocol/json.js';
import { toInputSchema, toStrictSchema } from './adapt-schema.js';
import { toJsonSchema, type Schema } from './schema.js';
import type { RunTool } from './tool.js';

/** The fields of a tool that the API knows. No other leaves the process. */
const DECLARED =
  'name description strict cache_control defer_loading input_examples allowed_callers eager_input_streaming'.split(' ');

/** Our spellings, and those of other libraries. Ignored, theirs would let a tool run unchecked or unapproved. */
const SPELLINGS = {
  input: ['inputSchema', 'parameters', 'schema'],
  run: ['execute', 'handler', 'invoke'],
  'the option approve': ['needsApproval', 'requireApproval', 'requiresApproval'],
};

/**
 * `request` with `tools` declared after its own. An entry there of the same name serves as a tool's declaration.
 * Throws an error of the kind `config` that names a tool which cannot be declared.
 */
export function withTools<Request extends { readonly tools?: readonly object[] }>(
  request: Request,
  tools: readonly RunTool[] = [],
): Request {
  const given = request.tools ?? [];
  assertUnique(given);
  assertUnique(tools);
  for (const tool of tools) checkSpelling(tool);
  const ours = tools.filter(({ name }) => !given.some((entry) => 'name' in entry && entry.name === name)).map(declare);
  return ours.length > 0 ? { ...request, tools: [...given, ...ours] } : request;
}

/** The entry for `tool` in a request's `tools`. Throws an error of the kind `config` if the API would refuse it. */
export function declare(tool: RunTool): object {
  try {
    return declarationOf(tool);
  } catch (thrown) {
    throw refusal(tool, messageOf(thrown));
  }
}

function declarationOf(tool: RunTool): object {
  const { name, type, input = { type: 'object', properties: {} }, input_schema = input } = tool;
  if (!isString(name) || !/^[\w-]{1,64}$/.test(name)) throw new Error('a name is 1 to 64 letters, digits, _ or -');
  const json = toJsonSchema(input_schema as Schema);
  if (!json) throw new Error('its input gives no JSON Schema, so add input_schema');
  const schema = toInputSchema(json);
  return {
    ...Object.fromEntries(DECLARED.filter((field) => tool[field] !== undefined).map((field) => [field, tool[field]])),
    ...(isString(type) && /^custom$|_\d{8}$/.test(type) && { type }),
    input_schema: tool.strict ? toStrictSchema({ properties: {}, ...schema }) : schema,
  };
}

function checkSpelling(tool: RunTool): void {
  // A class may well have a name of its own in `schema`.
  const isUsed = (field: string): unknown => tool[field] && !(field === 'schema' && isString(tool.schema));
  const advice = Object.entries(SPELLINGS).flatMap(([ours, theirs]) =>
    tool[ours] ? [] : theirs.filter(isUsed).map((field) => `use ${ours} for ${field}`),
  );
  if (advice.length > 0) throw refusal(tool, advice.join('; '));
}

function assertUnique(tools: readonly { readonly name?: unknown }[]): void {
  const names = new Set();
  for (const { name } of tools) {
    if (names.has(name) && isString(name)) throw new ClaudeError('config', `Two tools are named ${name}`);
    names.add(name);
  }
}

function refusal({ name }: RunTool, reason: string): ClaudeError {
  return new ClaudeError('config', `The tool ${name} cannot be used: ${reason}`);
}
