import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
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
    const { file, id = file, city = file } = rowIn(body);
    const turn = special[id] ?? reply(`In ${city}`);
    return typeof turn === 'function' ? turn(response, body) : response.writeHead(200, SSE).end(sse(turn));
  };

/** A folder with `rows.csv` and other files, and the ways to run a job in it and to look at it. */
export function job(files = {}, { each = 'rows.csv', out = 'out.jsonl' } = {}) {
  const cwd = folder({ 'rows.csv': ROWS, ...files });
  const args = (flags, prompt) => ['--each', each, '--out', out, ...flags, prompt];
  const read = (name = out.endsWith('.jsonl') ? out : `${out}.jsonl`) => readFileSync(join(cwd, name), 'utf8');
  const lines = () => (read().match(/.+/g) ?? []).map((line) => JSON.parse(line));
  return {
    cwd,
    read,
    write: (name, contents) => writeFileSync(join(cwd, name), contents),
    names: () => readdirSync(cwd).sort(),
    command: (url, flag, ...more) => cli(url, [flag, out, ...more], { cwd }),
    run: (url, flags = [], prompt = 'Where?') => cli(url, args(flags, prompt), { cwd }),
    start: (url, flags = []) => launch(url, args(flags, 'Where?'), { cwd }),
    results: () => lines().sort((one, other) => String(one.id).localeCompare(other.id)),
    records: () => readdirSync(cwd).filter((name) => name.includes('.batch-')),
  };
}

/** The ids of the rows that a server was asked about. */
export const asked = ({ requests }) => requests.map(({ body }) => rowIn(body).id ?? rowIn(body).file);

/** A CSV file of `count` rows, whose ids count from 0. */
export const manyRows = (count = 200) => `id\n${Array.from({ length: count }, (_, at) => `${at}\n`).join('')}`;

/** An address at which nothing listens, for a command that must make no request. */
export const NOWHERE = 'http://127.0.0.1:1';
