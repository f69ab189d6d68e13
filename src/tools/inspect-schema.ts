import { isObject, isString } from '../protocol/json.js';
import { resolve, toRegExp, type Keywords } from './schema.js';

const ONE_SCHEMA = /^(additionalProperties|additionalItems|contains|propertyNames|not|if|then|else)$/;
const SCHEMA_LIST = /^(anyOf|oneOf|allOf|prefixItems)$/;
const SCHEMA_MAP = /^(properties|patternProperties|\$defs|definitions)$/;
const BOUND = /^((min|max)(imum|Length|Items|Properties|Contains)|exclusive(Min|Max)imum|multipleOf)$/;
const TYPE = /^(object|array|string|number|integer|boolean|null)$/;
/** The keywords of the standard that constrain a value, and that `validate` does not know. */
const UNCHECKED = /^(unevaluated(Items|Properties)|\$(dynamic|recursive)Ref|dependen(cies|tRequired|tSchemas))$/;

/** A message that names the first keyword of `root` that is not valid JSON Schema, if there is one. */
export function whyMalformed(root: Keywords): string | undefined {
  const found = keywordsOf(root).find(({ keyword, rule }) => !isWellFormed(keyword, rule));
  return found && `${found.pointer} is not valid JSON Schema`;
}

/** A message that names a keyword of `root` that is malformed or that `validate` cannot check, if there is one. */
export function whyUncheckable(root: Keywords): string | undefined {
  const found = keywordsOf(root).find((use) => !isChecked(use, root));
  return whyMalformed(root) ?? (found && `${found.pointer} cannot be checked`);
}

/** One keyword, somewhere in a schema. */
interface KeywordUse {
  readonly pointer: string;
  readonly keyword: string;
  readonly rule: unknown;
}

/** Each keyword of `root`, and of each schema that it holds or points to. */
function keywordsOf(root: Keywords): KeywordUse[] {
  // A Map's iterator also visits the entries that are added during the loop.
  const pointers = new Map<object, string>([[root, '#']]);
  const uses: KeywordUse[] = [];
  for (const [schema, at] of pointers) {
    for (const [keyword, rule] of Object.entries(schema) as [string, unknown][]) {
      if (rule === undefined) continue;
      const use = { pointer: `${at}/${keyword}`, keyword, rule };
      uses.push(use);
      for (const [pointer, subschema] of subschemasOf(use, root)) {
        if (isObject(subschema) && !pointers.has(subschema)) pointers.set(subschema, pointer);
      }
    }
  }
  return uses;
}

function subschemasOf({ pointer, keyword, rule }: KeywordUse, root: Keywords): [string, unknown][] {
  if (keyword === '$ref' && isString(rule)) return [[rule, resolve(root, rule)]];
  if (ONE_SCHEMA.test(keyword) || (keyword === 'items' && isObject(rule))) return [[pointer, rule]];
  const holdsSchemas = keyword === 'items' || SCHEMA_LIST.test(keyword) || SCHEMA_MAP.test(keyword);
  return holdsSchemas ? Object.entries(rule ?? {}).map(([key, subschema]) => [`${pointer}/${key}`, subschema]) : [];
}

function isWellFormed(keyword: string, rule: unknown): boolean {
  if (keyword === 'type') return [rule].flat().every((name) => isString(name) && TYPE.test(name));
  if (keyword === 'items') return [rule].flat().every(isSchema);
  if (keyword === 'enum') return Array.isArray(rule);
  if (keyword === 'required') return Array.isArray(rule) && rule.every(isString);
  if (keyword === 'pattern' || keyword === '$ref') return isString(rule);
  if (BOUND.test(keyword)) return typeof rule === 'number';
  if (SCHEMA_LIST.test(keyword)) return Array.isArray(rule) && rule.every(isSchema);
  if (SCHEMA_MAP.test(keyword)) return isObject(rule) && Object.values(rule).every(isSchema);
  return !ONE_SCHEMA.test(keyword) || isSchema(rule);
}

function isChecked({ keyword, rule }: KeywordUse, root: Keywords): boolean {
  if (keyword === '$ref') return isSchema(resolve(root, String(rule)));
  if (keyword === 'pattern') return toRegExp(String(rule)) !== undefined;
  if (keyword === 'patternProperties') return Object.keys(rule ?? {}).every(toRegExp);
  return !UNCHECKED.test(keyword);
}

const isSchema = (value: unknown): boolean => isObject(value) || typeof value === 'boolean';
