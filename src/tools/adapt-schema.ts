import { isObject } from '../protocol/messages.js';
import { resolve, type Keywords } from './schema.js';

const KEPT = /^(type|title|default|required)$/;
const FORMATS = /^(date-time|time|date|duration|email|hostname|uri|ipv[46]|uuid)$/;
/** Lookaround, back-references, word boundaries, Unicode classes and large counts. */
const HARD_PATTERN = /\(\?[^:]|\\[1-9bkp]|\d{3},?\}/i;

/**
 * `root` as a tool's `input_schema`: an object with no union at its top. It may allow more than `root` does.
 * Throws an error with the reason if there is no such form.
 */
export function toInputSchema(root: Keywords): Keywords {
  const { oneOf, anyOf = oneOf, ...own } = flatten(root, root, []);
  const variants = anyOf?.map((variant) => flatten(variant, root, [])).filter(mayBeObject);
  const schema = variants?.length ? noting(merge(own, unite(variants)), { anyOf }) : own;
  if (!mayBeObject(schema) || !(schema.type ?? schema.properties)) throw new Error('its input must be an object');
  const refused = Object.keys(schema.properties ?? {}).find((name) => !/^[\w.-]{1,64}$/.test(name));
  if (refused !== undefined) throw new Error(`the API refuses the property name "${refused}"`);
  return { ...schema, type: 'object' };
}

/**
 * `schema` in the subset that strict tools and output formats take: objects are closed, each `$ref` is written out,
 * and what the API cannot enforce is told in descriptions. Throws an error with the reason if there is no such form.
 */
export function toStrictSchema(schema: Keywords, root = schema, outer: readonly Keywords[] = []): Keywords {
  const trail = [...outer];
  const strict = (part: Keywords): Keywords => toStrictSchema(part, root, trail);
  const { oneOf, anyOf = oneOf, description, ...own } = flatten(schema, root, trail);
  // The API takes no other keyword beside `anyOf`, so each variant gets them.
  if (anyOf) return noting({ description, anyOf: anyOf.map((variant) => strict({ ...own, allOf: [variant] })) }, {});

  const { properties, additionalProperties, items, ...rest } = own;
  const type = rest.type ?? (properties && 'object');
  const entries = Object.entries({ ...rest, type }).filter(([keyword]) => !/^(\$|definitions$)/.test(keyword));
  const kept: Record<string, unknown> = Object.fromEntries(entries.filter(isEnforced));
  const told = Object.fromEntries(entries.filter((entry) => !isEnforced(entry)));
  if (!(type || kept.enum || 'const' in kept)) throw new Error('each value needs a type');
  if (type?.includes('object')) {
    const members = Object.entries(properties ?? {});
    // Closed, a map could only ever be empty.
    if (members.length === 0 && (additionalProperties ?? !properties))
      throw new Error('each object must list its keys');
    kept.properties = Object.fromEntries(members.map(([name, member]) => [name, strict(member)]));
    kept.additionalProperties = false;
  }
  const tuple = Array.isArray(items) ? items : rest.prefixItems;
  if (tuple) kept.items = strict({ anyOf: [tuple, isObject(items) ? items : []].flat() as Keywords[] });
  else if (items) kept.items = strict(items as Keywords);
  return noting({ ...kept, description }, told);
}

function isEnforced([keyword, value]: [string, unknown]): boolean {
  if (keyword === 'format') return FORMATS.test(value as string);
  if (keyword === 'pattern') return !HARD_PATTERN.test(value as string);
  if (keyword === 'minItems') return (value as number) < 2;
  if (keyword === 'enum' || keyword === 'const') return [value].flat().every((each) => each !== Object(each));
  return KEPT.test(keyword);
}

/** `schema` with the `$ref` and the `allOf` at its top merged in. Adds each target to `trail`, to notice a cycle. */
function flatten({ $ref, allOf = [], ...own }: Keywords, root: Keywords, trail: Keywords[]): Keywords {
  const parts = [...allOf];
  if ($ref) {
    const target = resolve(root, $ref);
    if (!target || trail.includes(target)) throw new Error(`the $ref ${$ref} is ${target ? 'recursive' : 'not found'}`);
    trail.push(target);
    parts.push(target);
  }
  return parts.map((part) => flatten(part, root, trail)).reduce(merge, own);
}

function merge(first: Keywords, second: Keywords): Keywords {
  return {
    ...second,
    ...first,
    ...(second.properties && { properties: { ...first.properties, ...second.properties } }),
    ...(second.required && { required: [...new Set([...(first.required ?? []), ...second.required])] }),
  };
}

/** One object that allows what each of `variants` does. */
function unite(variants: readonly Keywords[]): Keywords {
  const names = variants.flatMap(({ properties = {} }) => Object.keys(properties));
  const memberOf = (name: string): Keywords => {
    const anyOf = variants.flatMap<Keywords>(({ properties }) => properties?.[name] ?? []);
    return anyOf.length > 1 ? { anyOf } : anyOf[0]!;
  };
  return {
    properties: Object.fromEntries(names.map((name) => [name, memberOf(name)])),
    required: names.filter((name) => variants.every(({ required }) => required?.includes(name))),
  };
}

function mayBeObject({ type = 'object' }: Keywords): boolean {
  return type.includes('object');
}

/** `schema` with `keywords` told to the model in its description. */
function noting({ description, ...schema }: Keywords, keywords: object): Keywords {
  const words = [description, Object.keys(keywords).length > 0 && JSON.stringify(keywords)].filter(Boolean).join('\n');
  return words ? { ...schema, description: words } : schema;
}
