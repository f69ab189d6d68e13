// Copies the results in bench/results into the docs: the chart, and each block that starts with <!-- figures: NAME -->.
// A block whose results are not there stays as it is. docs/performance.md has the commands that make them.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { format, resolveConfig } from 'prettier';

const PAGES = ['docs/performance.md', 'README.md'];
const BLOCK = /(<!-- figures: ([\w-]+) -->)[^]*?(<!-- end of figures -->)/g;

/** The contenders of the short table, by their folders in bench/. */
const SUMMARY = {
  native: 'The [native client](examples/native), a separate and minimal one',
  go: 'A minimal client in Go',
  executable: 'claude-rx as an [executable](docs/executable.md)',
  'node-http': 'A bare `node:http` script',
  'claude-rx': 'claude-rx on Node',
  sdk: 'The official SDK',
};

const resultPath = (name) => `bench/results/${name}`;
const read = (name) => (existsSync(resultPath(name)) ? readFileSync(resultPath(name), 'utf8') : undefined);
const size = (bytes) => (bytes < 1e6 ? `${Math.round(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`);

function leaderboard(name) {
  const text = read(name);
  if (text?.includes('## Not ranked')) throw new Error(`${resultPath(name)} lacks the figures of a contender`);
  const [, method, ranking, , phases, , sizes] = text?.trim().split('\n\n') ?? [];
  return { ranking: text && `${method.replaceAll('\n', ' ')}\n\n${ranking}`, phases, sizes };
}

function summary(csv) {
  const rows = parse(csv, { columns: true }).filter(({ id }) => id in SUMMARY);
  if (rows.length < Object.keys(SUMMARY).length) throw new Error('Run the bench without --only');
  const cells = rows.map((row) => [
    SUMMARY[row.id],
    `${Math.round(row.client_time_median_ms)} ms`,
    Number(row.time_over_sdk).toFixed(2),
    size(row.peak_memory_bytes),
    size(row.artifact_bytes),
    `${row.faults_passed} of ${row.faults_total}`,
  ]);
  const heading = ['Program', 'Time', '÷ official SDK', 'Peak memory', 'Size', 'Fault scenarios passed'];
  const alignment = heading.map((_, at) => (at === 0 ? '---' : '---:'));
  return [heading, alignment, ...cells].map((line) => `| ${line.join(' | ')} |`).join('\n');
}

const csv = read('results.csv');
if (!csv) throw new Error('There are no results yet: run `npm run bench` first');
const blocks = {
  ...leaderboard('leaderboard.md'),
  summary: summary(csv),
  https: leaderboard('https/leaderboard.md').ranking,
  library: read('library.md')?.match(/^\|[^]*\|$/m)?.[0],
};

for (const page of PAGES) {
  const text = readFileSync(page, 'utf8').replace(BLOCK, (whole, start, name, end) =>
    blocks[name] ? [start, blocks[name], end].join('\n\n') : whole,
  );
  writeFileSync(page, await format(text, { ...(await resolveConfig(page)), filepath: page }));
}
copyFileSync(resultPath('chart.svg'), 'docs/chart.svg');
