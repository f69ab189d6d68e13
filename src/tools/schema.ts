/** The result of a Standard Schema's `validate`. See https://standardschema.dev. */
export type Validation<Value = unknown> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** One reason why a value does not fit a schema. */
export interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

/** The part of Standard Schema that is used here. zod, valibot and arktype all provide it. */
export interface StandardSchema<Value = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Validation<Value> | Promise<Validation<Value>>;
    readonly jsonSchema?: { readonly input: (options: { readonly target: 'draft-2020-12' }) => object };
  };
}

/** A JSON Schema. */
export type JsonSchema = Readonly<Record<string, unknown>> & { readonly '~standard'?: undefined };

/** A schema of either kind. Only a Standard Schema has a type to infer. */
export type Schema<Value = unknown> = StandardSchema<Value> | JsonSchema;

/** The keywords of a JSON Schema that are read here by name. */
export interface Keywords {
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly properties?: Readonly<Record<string, Keywords>>;
  readonly required?: readonly string[];
  readonly anyOf?: readonly Keywords[];
  readonly oneOf?: readonly Keywords[];
  readonly allOf?: readonly Keywords[];
  readonly $ref?: string;
  readonly [keyword: string]: unknown;
}

/** `schema` as JSON Schema, or `undefined` if its library gives none. Throws if JSON cannot hold its values. */
export function toJsonSchema(schema: Schema): Keywords | undefined {
  const standard = schema['~standard'];
  return (standard ? standard.jsonSchema?.input({ target: 'draft-2020-12' }) : schema) as Keywords | undefined;
}

/** The part of `root` that a `$ref` points to, if it is a JSON Pointer into `root`. */
export function resolve(root: Keywords, ref: string): Keywords | undefined {
  const [start, ...steps] = decodeURIComponent(ref).split('/');
  const enter = (part: Keywords | undefined, step: string): Keywords | undefined =>
    part?.[step.replaceAll('~1', '/').replaceAll('~0', '~')] as Keywords | undefined;
  return start === '#' ? steps.reduce(enter, root) : undefined;
}

/** A JSON Schema's `pattern` as a regular expression, unless it is written in another dialect. */
export function toRegExp(pattern: string): RegExp | undefined {
  // The standard asks for Unicode mode, but that mode throws on needless escapes such as `\_`, which are common.
  for (const flags of ['u', '']) {
    try {
      return new RegExp(pattern, flags);
    } catch {
      continue;
    }
  }
  return undefined;
}

const MAX_ISSUES = 20;

/** Describes the first issues in one string, each as `path: message`. */
export function explain(issues: readonly Issue[]): string {
  const describe = ({ path = [], message }: Issue): string => {
    const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
    return `${keys.join('.') || '(root)'}: ${message}`;
  };
  return issues.slice(0, MAX_ISSUES).map(describe).join('; ');
}
