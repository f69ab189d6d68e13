// Usage: npm run bench:library [-- RUNS [CASE]], where CASE is a part of a title, such as deltas
// Measures the built library beside the official SDK, interleaved, and prints the medians as a Markdown table.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

const RUNS = Number(process.argv[2] ?? 5);
if (!(Number.isInteger(RUNS) && RUNS > 0)) throw new Error('The number of runs is a whole number from 1');

const CASES = [
  { title: '200,000 text deltas', reply: 'deltas', size: 200_000, sdkRuns: RUNS },
  // The SDK takes so long here that one run tells enough.
  { title: 'Partial values of a 120 KB input', reply: 'input', size: 120_000, sdkRuns: 1 },
  { title: 'Partial values of a 1.2 MB input', reply: 'input', size: 1_200_000 },
  { title: 'One 2 MB line in 1 KB chunks', reply: 'line', size: 2_000_000 },
  { title: 'One 20 MB line in 1 KB chunks', reply: 'line', size: 20_000_000 },
  { title: '5,000 blocks', reply: 'blocks', size: 5000 },
  { title: '50,000 blocks', reply: 'blocks', size: 50_000 },
  { title: 'Memory for each of 1,000 open streams', reply: 'open', size: 1000, sdkRuns: RUNS, unit: 'KB' },
];

const wanted = process.argv[3] ?? '';
const chosen = CASES.filter(({ title }) => title.includes(wanted));
if (chosen.length === 0)
  throw new Error(`No case has "${wanted}" in its title:\n${CASES.map(({ title }) => title).join('\n')}`);

const file = (name) => fileURLToPath(new URL(name, import.meta.url));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const server = fork(file('server.mjs'));
const [port] = await once(server, 'message');

function measure(client, { reply, size }) {
  const args = ['--expose-gc', file('measure.mjs'), client, `http://127.0.0.1:${port}`, reply, String(size)];
  return Number(execFileSync(process.execPath, args, { env: {} }));
}

console.log('| Case | claude-rx | SDK | Ratio |\n| --- | ---: | ---: | ---: |');
for (const { title, sdkRuns = 0, unit = 'ms', ...reply } of chosen) {
  const [ours, theirs] = [[], []];
  // The server builds a reply when it is first asked for, which is no client's time.
  measure('claude-rx', reply);
  for (let run = 0; run < RUNS; run++) {
    ours.push(measure('claude-rx', reply));
    if (run < sdkRuns) theirs.push(measure('sdk', reply));
  }
  const cells = [ours, theirs].map((values) => (values.length > 0 ? `${median(values).toFixed(0)} ${unit}` : '–'));
  console.log(
    `| ${title} | ${cells.join(' | ')} | ${sdkRuns ? (median(ours) / median(theirs)).toPrecision(2) : '–'} |`,
  );
}
server.disconnect();
