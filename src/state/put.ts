/** Sets one member of an object or array, and returns the container that has it. */
export type Put = <T extends object, Key extends keyof T>(container: T, key: Key, value: T[Key]) => T;

/** Leaves the container as it was: for state that others see. */
export const copyOnWrite: Put = (container, key, value) =>
  inPlace((Array.isArray(container) ? container.slice() : { ...container }) as typeof container, key, value);

/** Changes the container: for state that one subscription owns, where a copy per event would be quadratic. */
export const inPlace: Put = (container, key, value) => {
  // A server chooses some keys, and assigning to this one would set the prototype.
  if (key === '__proto__') {
    Object.defineProperty(container, key, { writable: true, enumerable: true, configurable: true });
  }
  container[key] = value;
  return container;
};
