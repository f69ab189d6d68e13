import { mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, machine, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { toSvg } from '../bench/chart.js';
import { loadContenders } from '../bench/contenders.js';
import { toCsv } from '../bench/csv.js';
import { toMarkdown } from '../bench/markdown.js';
import { rowsOf, type Report } from '../bench/report.js';
import { measureAll } from '../bench/rounds.js';
import { makeCertificate } from '../certificate.js';
import { loadScenarios } from '../check/faults.js';
import { trustVariables } from '../environment.js';
import { fixturesFolder } from '../files.js';
import { isSynthetic, loadRecordings } from '../recordings.js';
import { exitOnSignals } from '../run.js';
import { say } from '../terminal.js';
import { findGnuTime } from '../toolchain.js';
import { integerOf, speedOf, UsageError } from './arguments.js';

const OPTIONS = {
  runs: { type: 'string', default: '15' },
  speed: { type: 'string' },
  https: { type: 'boolean' },
  fixtures: { type: 'string', default: fixturesFolder('london') },
  'no-faults': { type: 'boolean' },
  out: { type: 'string' },
  only: { type: 'string' },
} as const;

/** `bench [DIR]`: measures the contenders and writes the results. Fails if one fails, or if none could run. */
export async function bench(args: string[], client: string[]): Promise<number> {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: OPTIONS });
  const [root = 'bench', extra] = [...positionals, ...client];
  if (extra !== undefined) throw new UsageError(`unexpected argument ${extra}: name contenders with --only`);
  const runs = integerOf('--runs', values.runs, 1, 10_000);
  const speed = speedOf(values.speed);
  const contenders = loadContenders(root, values.only?.split(/\s*,\s*/));
  const recordings = loadRecordings(values.fixtures);
  const out = values.out ?? join(root, 'results');
  mkdirSync(out, { recursive: true });

  exitOnSignals();
  const tls = values.https ? await makeCertificate() : undefined;
  const replay = { dir: recordings, speed, tls, env: tls && trustVariables(tls) };
  const gnuTime = findGnuTime();
  if (!gnuTime) say('peak memory is left out: it needs GNU time on PATH, as time or gtime');
  const scenarios = values['no-faults'] ? [] : loadScenarios(fixturesFolder('faults'));
  const { measured, unranked } = await measureAll(contenders, { replay, runs, gnuTime, scenarios });

  const source = `${isSynthetic(recordings) ? 'a synthetic' : 'a recorded'} replay ${speed ? `at speed ${speed}` : 'with no gaps'}`;
  const method = `${runs} ${runs > 1 ? 'runs' : 'run'} each over loopback ${tls ? 'HTTPS' : 'HTTP'}, against ${source}.`;
  publish({ rows: rowsOf(measured), unranked, method, machine: describeMachine() }, out);
  return measured.length > 0 && unranked.every(({ status }) => status === 'skipped') ? 0 : 1;
}

function describeMachine(): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus()[0]?.model.trim() ?? 'Unknown processor'}, ${availableParallelism()} cores, ${memory}, ${type()} ${machine()}.`;
}

function publish(report: Report, out: string): void {
  const files = { 'results.csv': toCsv(report), 'leaderboard.md': toMarkdown(report), 'chart.svg': toSvg(report) };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(out, name), content);
  process.stdout.write(files['leaderboard.md']);
  say(`wrote ${Object.keys(files).join(', ')} in ${out}`);
}
