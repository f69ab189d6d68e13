import { isObject } from './json.js';

/** Whether a value from outside has the form that its type claims. */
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

/** The first field of `value` that does not have its shape. */
export function misfit(fields: Fields, value: Record<string, unknown>): string | undefined {
  for (const name in fields) if (!fits(fields[name]!, value[name])) return name;
  return undefined;
}

/** `shape`, or no value. */
export function optional(shape: Shape): Test {
  return (value) => value === undefined || fits(shape, value);
}

/** `shape`, no value, or the `null` with which the API spells none. */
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

/** An object with the shape for its `type`. One of another type may hold anything. */
export function byType(shapes: Record<string, Fields>): Test {
  const table = new Map<unknown, Fields>(Object.entries(shapes));
  return (value) => isObject(value) && !misfit(table.get(value.type) ?? {}, value);
}
