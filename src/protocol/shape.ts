import { isObject } from './messages.js';

/** Whether a value from outside has the form that its type claims. */
export type Test = (value: unknown) => boolean;

/** `test`, or no value. */
export function optional(test: Test): Test {
  return (value) => value === undefined || test(value);
}

/** `test`, no value, or the `null` with which the API spells none. */
export function nullable(test: Test): Test {
  return (value) => value == null || test(value);
}

/** An array whose items pass `test`. */
export function listOf(test: Test): Test {
  return (value) => Array.isArray(value) && value.every(test);
}

/** An object whose members pass `test`. */
export function tableOf(test: Test): Test {
  return (value) => isObject(value) && Object.values(value).every(test);
}

/** An object with these fields, and any others. */
export function shape(fields: Record<string, Test>): Test {
  return (value) => isObject(value) && !misfit(fields, value);
}

/** The first field of `value` that fails its test. */
export function misfit(fields: Record<string, Test>, value: Record<string, unknown>): string | undefined {
  for (const name in fields) if (!fields[name]!(value[name])) return name;
  return undefined;
}

/** Whether `value` has more than `limit` levels of objects and arrays. It looks no deeper than that. */
export function nestsOver(value: unknown, limit: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return limit < 1 || Object.values(value).some((member) => nestsOver(member, limit - 1));
}
