import { ClaudeError, messageOf } from '../protocol/errors.js';
import { isObject, isString } from '../protocol/messages.js';
import { toInputSchema, toStrictSchema } from './adapt-schema.js';
import { toJsonSchema } from './schema.js';
import type { RunTool } from './tool.js';

/** The fields of a tool that the API knows. No other leaves the process. */
const DECLARED =
  'name description strict cache_control defer_loading input_examples allowed_callers eager_input_streaming'.split(' ');

/** How other libraries spell what would here be ignored, so that the tool would run unchecked or unapproved. */
const FOREIGN_INPUT = ['inputSchema', 'parameters', 'schema'];
const FOREIGN_APPROVAL = ['needsApproval', 'requireApproval', 'requiresApproval'];

/**
 * `request` with `tools` declared after its own. An entry there of the same name serves as a tool's declaration.
 * Throws an error of the kind `config` that names a tool which cannot be declared.
 */
export function withTools<Request extends { readonly tools?: readonly object[] }>(
  request: Request,
  tools: readonly RunTool[] = [],
): Request {
  const given = request.tools ?? [];
  const givenNames = namesOf(given);
  namesOf(tools);
  for (const tool of tools) checkSpelling(tool);
  const ours = tools.filter(({ name }) => !givenNames.has(name)).map(declare);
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
  const { name, type, input = { type: 'object', properties: {} }, input_schema = toJsonSchema(input) } = tool;
  if (!isString(name) || !/^[\w-]{1,64}$/.test(name)) throw new Error('a name is 1 to 64 letters, digits, _ or -');
  if (!isObject(input_schema)) throw new Error('its input gives no JSON Schema, so add input_schema');
  const schema = toInputSchema(input_schema);
  return {
    ...Object.fromEntries(DECLARED.filter((field) => tool[field] !== undefined).map((field) => [field, tool[field]])),
    ...(isString(type) && /^custom$|_\d{8}$/.test(type) && { type }),
    input_schema: tool.strict ? toStrictSchema({ properties: {}, ...schema }) : schema,
  };
}

function checkSpelling(tool: RunTool): void {
  const input = !tool.input && FOREIGN_INPUT.find((field) => Object(tool[field]) === tool[field]);
  const approval = FOREIGN_APPROVAL.find((field) => tool[field]);
  const advice = [
    input && `write input for ${input}`,
    approval && `use the option approve for ${approval}`,
    typeof tool.run !== 'function' && 'give it a function run',
  ].filter(Boolean);
  if (advice.length > 0) throw refusal(tool, advice.join('; '));
}

function namesOf(tools: readonly { readonly name?: unknown }[]): Set<unknown> {
  const names = new Set();
  for (const { name } of tools) {
    if (names.has(name) && isString(name)) throw new ClaudeError('config', `Two tools are named ${name}`);
    names.add(name);
  }
  return names;
}

function refusal({ name }: RunTool, reason: string): ClaudeError {
  return new ClaudeError('config', `The tool ${name} cannot be used: ${reason}`);
}
