import { isObject } from '../protocol/messages.js';
import type { Issue, Schema, Validation } from './schema.js';

/** Checks `value` against a schema of either kind. */
export function validate(schema: Schema | undefined, value: unknown): Validation | Promise<Validation> {
  if (schema?.['~standard']) return schema['~standard'].validate(value);
  const issues = shapeIssues(schema, value);
  return issues.length > 0 ? { issues } : { value };
}

/**
 * Where `value` breaks the keywords that give a JSON Schema its shape: `type`, `enum`, `required`, `properties`,
 * `additionalProperties` and `items`. Other keywords are not checked, so a valid value is never refused.
 */
export function shapeIssues(schema: unknown, value: unknown, path: readonly PropertyKey[] = []): Issue[] {
  if (schema === false) return [{ path, message: 'not allowed' }];
  if (!isObject(schema) || (value === null && schema.nullable)) return [];
  const { type, enum: choices, required, properties, additionalProperties, items } = schema;
  const actual = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  const types = [type ?? actual].flat();
  if (!types.some((name) => name === actual || (name === 'integer' && Number.isInteger(value)))) {
    return [{ path, message: `expected ${JSON.stringify(type)}` }];
  }
  if (Array.isArray(value)) {
    return schema.prefixItems ? [] : value.flatMap((item, at) => shapeIssues(items, item, [...path, at]));
  }
  if (!isObject(value)) {
    const listed = !Array.isArray(choices) || choices.includes(value);
    return listed ? [] : [{ path, message: `expected one of ${JSON.stringify(choices)}` }];
  }
  const missing = (Array.isArray(required) ? (required as string[]) : []).filter((key) => !Object.hasOwn(value, key));
  const otherwise = schema.patternProperties ? true : additionalProperties;
  const schemaOf = (key: string): unknown =>
    isObject(properties) && Object.hasOwn(properties, key) ? properties[key] : otherwise;
  return [
    ...missing.map((key) => ({ path: [...path, key], message: 'required' })),
    ...Object.entries(value).flatMap(([key, member]) => shapeIssues(schemaOf(key), member, [...path, key])),
  ];
}
