import { isObject, isString } from '../protocol/messages.js';
import { explain, resolve, toRegExp, type Issue, type Keywords, type Schema, type Validation } from './schema.js';

/** Whether a string is of a `format`. */
export type FormatCheck = (format: string, text: string) => boolean;

type Path = readonly (string | number)[];

/**
 * Checks `value` against a schema of either kind. A JSON Schema's keyword that is unknown here, or that cannot be
 * read, refuses nothing: `whyUncheckable` finds those.
 */
export function validate(
  schema: Schema | undefined,
  value: unknown,
  hasFormat?: FormatCheck,
): Validation | Promise<Validation> {
  if (schema?.['~standard']) return schema['~standard'].validate(value);
  const issues = [...checker(schema as Keywords, hasFormat)(schema, value, [])];
  return issues.length > 0 ? { issues } : { value };
}

/** Issues come lazily, so that a variant of a union is dropped at its first: recursive unions stay cheap. */
function checker(
  root: Keywords,
  hasFormat?: FormatCheck,
): (schema: unknown, value: unknown, path: Path) => Iterable<Issue> {
  const firstIssue = (schema: unknown, value: unknown, path: Path = []): Issue | undefined => {
    const [first] = check(schema, value, path);
    return first;
  };
  const fits = (schema: unknown, value: unknown): boolean => !firstIssue(schema, value);

  function* check(given: unknown, value: unknown, path: Path): Generator<Issue> {
    if (given === false) yield { path, message: 'not allowed' };
    if (!isObject(given) || (value === null && given.nullable)) return;
    const schema: Keywords = given;
    for (const [keyword, rule] of Object.entries(schema)) {
      if (rule === undefined || holds(keyword, rule, value, hasFormat)) continue;
      const label = keyword === 'type' ? '' : keyword === 'enum' ? 'one of ' : `${keyword} `;
      yield { path, message: `expected ${label}${JSON.stringify(rule)}` };
    }
    if (Array.isArray(value)) yield* checkItems(schema, value, path);
    if (isObject(value)) yield* checkMembers(schema, value, path);
    yield* checkCombined(schema, value, path);
  }

  function* checkItems(schema: Keywords, list: readonly unknown[], path: Path): Generator<Issue> {
    const { items, prefixItems = [], additionalItems, contains, minContains = 1, maxContains = Infinity } = schema;
    const [first, others] = (Array.isArray(items) ? [items, additionalItems] : [prefixItems, items]) as [
      unknown[],
      unknown,
    ];
    for (const [at, item] of list.entries()) yield* check(first[at] ?? others, item, [...path, at]);
    if (contains === undefined) return;
    const count = list.filter((item) => fits(contains, item)).length;
    if (count < (minContains as number) || count > (maxContains as number)) {
      yield { path, message: `${count} items fit ${JSON.stringify(contains)}` };
    }
  }

  function* checkMembers(schema: Keywords, object: Record<string, unknown>, path: Path): Generator<Issue> {
    const { required, properties, patternProperties, additionalProperties, propertyNames } = schema;
    for (const key of Array.isArray(required) ? (required as string[]) : []) {
      if (!Object.hasOwn(object, key)) yield { path: [...path, key], message: 'required' };
    }
    // Plain members go first: the one that tells a union's variants apart then spares a descent into the others.
    const members = Object.entries(object).sort(([, a], [, b]) => Number(a === Object(a)) - Number(b === Object(b)));
    for (const [key, member] of members) {
      const matching = Object.entries(patternProperties ?? {}).filter(([pattern]) => matches(pattern, key));
      const schemas: unknown[] = matching.map(([, each]) => each as unknown);
      if (properties && Object.hasOwn(properties, key)) schemas.push(properties[key]);
      yield* check({ allOf: schemas.length > 0 ? schemas : [additionalProperties] }, member, [...path, key]);
      yield* check(propertyNames, key, [...path, key]);
    }
  }

  function* checkCombined(schema: Keywords, value: unknown, path: Path): Generator<Issue> {
    const { $ref, allOf = [], anyOf, oneOf, not = false, if: condition } = schema;
    const branch = condition !== undefined && (fits(condition, value) ? 'then' : 'else');
    for (const part of [$ref && resolve(root, $ref), branch ? schema[branch] : true, ...allOf])
      yield* check(part, value, path);
    if (fits(not, value)) yield { path, message: `expected not ${JSON.stringify(not)}` };
    for (const variants of [anyOf, oneOf]) {
      if (!variants) continue;
      const misfits = variants.flatMap((variant) => firstIssue(variant, value, path) ?? []);
      const fitting = variants.length - misfits.length;
      if (fitting === 0) yield { path, message: `fits no variant (${explain(misfits)})` };
      if (fitting > 1 && variants === oneOf) yield { path, message: 'fits several of oneOf' };
    }
  }

  return check;
}

/** Whether `value` keeps a rule that holds no schema. A rule for another type of value is kept. */
function holds(keyword: string, rule: unknown, value: unknown, hasFormat?: FormatCheck): boolean {
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  if (keyword === 'type')
    return [rule].flat().some((name) => name === type || (name === 'integer' && Number.isInteger(value)));
  if (keyword === 'const') return canonical(rule) === canonical(value);
  if (keyword === 'enum')
    return !Array.isArray(rule) || rule.includes(value) || rule.map(canonical).includes(canonical(value));
  if (typeof rule === 'number') return keepsBound(keyword, rule, value);
  if (keyword === 'uniqueItems' && rule && Array.isArray(value))
    return new Set(value.map(canonical)).size === value.length;
  if (!isString(rule) || !isString(value)) return true;
  if (keyword === 'format') return hasFormat?.(rule, value) ?? true;
  return keyword !== 'pattern' || matches(rule, value);
}

function keepsBound(keyword: string, bound: number, value: unknown): boolean {
  if (typeof value === 'number') {
    if (keyword === 'exclusiveMinimum') return value > bound;
    if (keyword === 'exclusiveMaximum') return value < bound;
    // In binary, 0.07 / 0.01 is not quite 7.
    if (keyword === 'multipleOf')
      return Number.isInteger(bound % 1 ? Number((value / bound).toPrecision(15)) : value / bound);
  }
  const [unit, size] = measure(value);
  if (keyword === `min${unit}`) return size >= bound;
  return keyword !== `max${unit}` || size <= bound;
}

/** How the keywords that bound `value` end, and what they bound. */
function measure(value: unknown): [string, number] {
  if (typeof value === 'number') return ['imum', value];
  if (isString(value)) return ['Length', [...value].length];
  if (Array.isArray(value)) return ['Items', value.length];
  return isObject(value) ? ['Properties', Object.keys(value).length] : ['', 0];
}

const matches = (pattern: string, text: string): boolean => toRegExp(pattern)?.test(text) ?? true;

/** JSON with sorted keys, so that equal values have equal texts. */
function canonical(value: unknown): string {
  const sorted = (object: object): object =>
    Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));
  return JSON.stringify(value, (_, part: unknown) => (isObject(part) ? sorted(part) : part));
}
