import { Console } from 'node:console';
import { accessSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Tool } from '../node.js';
import { causeOf, wrongUse } from './failure.js';

/** The tools that a module exports by default. A module that has none, or a malformed one, is an error that says so. */
export async function loadTools(path: string): Promise<Tool[]> {
  // What a tool logs must not mix with the answer.
  globalThis.console = new Console(process.stderr);
  let tools: unknown;
  try {
    accessSync(path);
    tools = await ((await import(pathToFileURL(path).href)) as { default?: unknown }).default;
  } catch (error) {
    throw wrongUse(`Cannot load ${path}: ${causeOf(error)}`);
  }
  if (!Array.isArray(tools)) throw wrongUse(`The default export of ${path} is not an array of tools.`);
  const names = new Set<string>();
  for (const [at, tool] of tools.entries()) {
    const { name, run } = Object(tool) as Partial<Record<'name' | 'run', unknown>>;
    if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name) || typeof run !== 'function') {
      throw wrongUse(`Tool ${at + 1} of ${path} needs a run function, and a name of up to 64 letters, digits, _ or -.`);
    }
    if (names.has(name)) throw wrongUse(`${path} has two tools named ${name}.`);
    names.add(name);
  }
  return tools as Tool[];
}
