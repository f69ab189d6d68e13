import { ClaudeError } from '../protocol/errors.js';

/** What a Standard Schema answers. See https://standardschema.dev. */
export type Validation<Value = unknown> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** One reason why a value does not fit a schema. */
export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
}

/** The part of Standard Schema that is used here. zod, valibot and arktype all provide it. */
export interface StandardSchema<Value = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Value> | Promise<Validation<Value>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: 'draft-2020-12' }) => object };
  };
}

/** A JSON Schema that describes an object. */
export type JsonSchema = Readonly<Record<string, unknown>> & { readonly '~standard'?: undefined };

/** What a tool and an approval get beside the call. */
export interface ToolContext {
  /** Aborts when the run is abandoned. */
  readonly signal: AbortSignal;
  /** The id of the call, which a run always gives. It can make a tool's work idempotent. */
  readonly id?: string;
}

/** A tool as a run sees it. Only a direct call of `run`, as in a test, may leave the `id` out. */
export type RunTool<Input = unknown> = Tool<Input, Required<ToolContext>>;

/** A tool that the client runs. Other fields, such as `strict` or `cache_control`, go into its declaration. */
export interface Tool<Input = unknown, Context = ToolContext> {
  readonly name: string;
  readonly description?: string;
  /** Checked before `run`. Left out, the tool takes no arguments. */
  readonly input?: StandardSchema<Input> | JsonSchema;
  /**
   * Returns the result, or a Promise of it, or an Observable whose last value is the result and whose earlier ones
   * are progress. A string or an array of content blocks is sent as it is, and anything else as JSON.
   */
  run(input: Input, context: Context): unknown;
  readonly [field: string]: unknown;
}

/** Returns `tool`, with the type of `run`'s input inferred from its Standard Schema. */
export function defineTool<Input = Record<string, unknown>>(tool: RunTool<Input>): Tool<Input> {
  return tool;
}

/** The entry for `tool` in a request's `tools`. Throws an error of the kind `config` if it has no JSON Schema. */
export function declare(tool: Tool): object {
  // eslint-disable-next-line @typescript-eslint/unbound-method -- named only to leave it out
  const { input = { type: 'object', properties: {} }, run, ...fields } = tool;
  const standard = input['~standard'];
  const schema = fields.input_schema ?? (standard ? standard.jsonSchema?.input({ target: 'draft-2020-12' }) : input);
  if (schema) return { ...fields, input_schema: schema };
  throw new ClaudeError('config', `The schema of the tool ${fields.name} gives no JSON Schema: add input_schema`);
}
