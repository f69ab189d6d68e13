import { lastValueFrom } from 'rxjs';
import { ClaudeError } from '../../node.js';
import { isObject, isString } from '../../protocol/json.js';
import { createApi, retrying } from '../../rest/api.js';
import { wrongUse } from '../failure.js';
import type { Flags } from '../flags.js';
import { toOptions, toTransportOptions } from '../request.js';
import { isTerminal, print } from '../screen.js';

type Model = Record<string, unknown> & { readonly id: string };

const MOST_PAGES = 1000;

/** Prints a line for each model: its id and, on a terminal, its name. With `--json`, the API's object. */
export async function listModels(flags: Flags): Promise<void> {
  if (flags.words) throw wrongUse('--models takes no prompt.');
  const models = await allModels(flags);
  const width = models.reduce((widest, { id }) => Math.max(widest, id.length), 0);
  const describe = ({ id, display_name: name }: Model): string =>
    isTerminal('stdout') && isString(name) ? `${id.padEnd(width)}  ${name}` : id;
  for (const model of models) print(`${flags.json ? JSON.stringify(model) : describe(model)}\n`);
}

async function allModels(flags: Flags): Promise<Model[]> {
  const api = createApi(toTransportOptions(flags));
  const pages = new Map<string, Model[]>();
  let after = '';
  while (!pages.has(after) && pages.size < MOST_PAGES) {
    const call = { method: 'GET', path: `models?limit=1000${after}` } as const;
    const { data, has_more, last_id } = (await lastValueFrom(api.json(call).pipe(retrying(toOptions(flags))))).body;
    if (!Array.isArray(data) || !data.every(isModel))
      throw new ClaudeError('protocol', 'The response is no list of models.');
    pages.set(after, data);
    if (!has_more) return [...pages.values()].flat();
    after = `&${new URLSearchParams({ after_id: isString(last_id) ? last_id : (data.at(-1)?.id ?? '') }).toString()}`;
  }
  throw new ClaudeError('protocol', 'The list of models has no last page.');
}

const isModel = (value: unknown): value is Model => isObject(value) && isString(value.id);
