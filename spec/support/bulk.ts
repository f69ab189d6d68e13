import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { reply } from '../../src/testing/index.js';
import { cli, folder, launch } from './cli.js';
import { SSE } from './server.js';
import { sse } from './wire.js';

export const ROWS = 'id,city\na,Oslo\nb,Lima\nc,Pune\n';

/** The row that a request asks about. */
export function rowIn({ messages: [{ content }] }) {
  return JSON.parse((content.at(-1).text ?? content).split('\n')[0]);
}

/** A turn that answers with the city of the row, or as `special` says for its id. */
export const answering =
  (special = {}) =>
  (response, body) => {
    const { id, city } = rowIn(body);
    const turn = special[id] ?? reply(`In ${city}`);
    return typeof turn === 'function' ? turn(response, body) : response.writeHead(200, SSE).end(sse(turn));
  };

/** A folder with `rows.csv` and other files, and the ways to run a job in it and to look at it. */
export function job(files = {}, rows = 'rows.csv') {
  const cwd = folder({ 'rows.csv': ROWS, ...files });
  const args = (flags, prompt) => ['--each', rows, '--out', 'out.jsonl', ...flags, prompt];
  const read = (name = 'out.jsonl') => readFileSync(join(cwd, name), 'utf8');
  const lines = () => (read().match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return {
    cwd,
    read,
    run: (url, flags = [], prompt = 'Where?') => cli(url, args(flags, prompt), { cwd }),
    start: (url, flags = []) => launch(url, args(flags, 'Where?'), { cwd }),
    results: () => lines().sort((one, other) => String(one.id).localeCompare(other.id)),
    records: () => readdirSync(cwd).filter((name) => name.includes('.batch-')),
  };
}
