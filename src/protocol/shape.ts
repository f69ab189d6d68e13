import { isObject } from './json.js';

/** Checks that a value from outside the program has the form that its TypeScript type promises. */
export type Test = (value: unknown) => boolean;

/** An object with these fields, and any others. */
export interface Fields {
  readonly [name: string]: Shape;
}

/** The form that a value must have. */
export type Shape = Test | Fields;

/** Whether `value` has `shape`. */
export function fits(shape: Shape, value: unknown): boolean {
  return typeof shape === 'function' ? shape(value) : isObject(value) && !misfit(shape, value);
}

/** The name of the first field of `value` that does not have its shape, if there is one. */
export function misfit(fields: Fields, value: Record<string, unknown>): string | undefined {
  for (const name in fields) if (!fits(fields[name]!, value[name])) return name;
  return undefined;
}

/** Accepts `undefined`, or a value that has `shape`. */
export function optional(shape: Shape): Test {
  return (value) => value === undefined || fits(shape, value);
}

/** Accepts `undefined`, a value that has `shape`, or `null`, which the API sends for a missing value. */
export function nullable(shape: Shape): Test {
  return (value) => value == null || fits(shape, value);
}

/** An array whose items have `shape`. */
export function listOf(shape: Shape): Test {
  return (value) => Array.isArray(value) && value.every((item) => fits(shape, item));
}

/** An object whose members have `shape`. */
export function tableOf(shape: Shape): Test {
  return (value) => isObject(value) && Object.values(value).every((member) => fits(shape, member));
}

/** An object that has the shape listed for its `type`. An object whose type is not listed may hold anything. */
export function byType(shapes: Record<string, Fields>): Test {
  const table = new Map<unknown, Fields>(Object.entries(shapes));
  return (value) => isObject(value) && !misfit(table.get(value.type) ?? {}, value);
}
