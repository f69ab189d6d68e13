/** Whether `value` is what JSON calls an object. */
export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether `value` is a string. */
export function isString(value: unknown): value is string {
  return typeof value === 'string';
}

/** `value` if it is a string that is not empty. */
export function asText(value: unknown): string | undefined {
  return isString(value) && value ? value : undefined;
}

/** The value that `json` spells, or `undefined` if it is not JSON. */
export function tryParse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** The fields of `value`: none unless it is an object. */
export function fieldsOf(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

/** The fields of `object` that pass `test`. */
export function pick<T extends object>(object: T, test: (value: unknown, name: string) => unknown): Partial<T> {
  return Object.fromEntries(Object.entries(object).filter(([name, value]) => test(value, name))) as Partial<T>;
}

/** `object` without the fields that are `null` or `undefined`. */
export function known<T extends object>(object: T): Partial<T> {
  return pick(object, (value) => value != null);
}

/** The entry of `table` for a key that a server chose, which may be one that every object inherits. */
export function entry<Value>(table: Readonly<Record<string, Value>>, key: string | number): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}

/** Whether `value` has more than `limit` levels of objects and arrays. It looks no deeper than that. */
export function nestsOver(value: unknown, limit: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (limit < 1) return true;
  // Each text delta passes here, and `Object.values` would cost it two arrays.
  for (const key in value) if (nestsOver((value as Record<string, unknown>)[key], limit - 1)) return true;
  return false;
}
