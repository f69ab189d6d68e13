import { Console } from 'node:console';
import { accessSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Tool } from '../node.js';
import { localTime } from '../tools/local-time.js';
import { causeOf, wrongUse } from './failure.js';
import type { Flags, Toolset } from './flags.js';

/** The tools that the flags ask for. */
export async function chooseTools({ tools: paths, 'no-tools': none, startServers }: Flags): Promise<Toolset> {
  const loaded = paths ? await loadTools(paths) : [];
  const own = none || loaded.some(({ name }) => name === localTime.name) ? loaded : [localTime, ...loaded];
  const served = await startServers?.(own.map(({ name }) => name));
  return { ...served, tools: [...own, ...(served?.tools ?? [])] };
}

/** The tools that the modules export by default. A module with none, or a malformed one, is an error that says so. */
async function loadTools(paths: readonly string[]): Promise<Tool[]> {
  // What a tool logs must not mix with the answer.
  Object.assign(console, new Console(process.stderr));
  const tools = new Map<string, Tool>();
  for (const path of paths) {
    for (const [at, tool] of (await exportedList(path)).entries()) {
      const { name, run } = Object(tool) as Partial<Record<'name' | 'run', unknown>>;
      if (typeof name !== 'string' || !/^[\w-]{1,64}$/.test(name) || typeof run !== 'function') {
        throw wrongUse(
          `Tool ${at + 1} of ${path} needs a run function, and a name of up to 64 letters, digits, _ or -.`,
        );
      }
      if (tools.has(name)) throw wrongUse(`With ${path}, there are two tools named ${name}.`);
      tools.set(name, tool as Tool);
    }
  }
  return [...tools.values()];
}

async function exportedList(path: string): Promise<unknown[]> {
  let exported: unknown;
  try {
    accessSync(path);
    exported = await ((await import(pathToFileURL(path).href)) as { default?: unknown }).default;
  } catch (error) {
    throw wrongUse(`Cannot load ${path}: ${causeOf(error)}`);
  }
  if (Array.isArray(exported)) return exported as unknown[];
  throw wrongUse(`The default export of ${path} is not an array of tools.`);
}
