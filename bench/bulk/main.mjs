// Usage: npm run bench:bulk
// Puts `paced` and the official SDK, each with its default retries, under the same rate limits, and prints a table.
// Fails if `paced` uses less than 90% of a limit, has more than 2% of its requests refused, or loses one.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { startMock } from './mock.mjs';

const REQUESTS = 300;
const LOADS = [
  { title: '1,200 requests a minute', limits: { requests: 1200 } },
  { title: '1M input tokens a minute', limits: { requests: 4000, 'input-tokens': 1e6 }, characters: 3000 },
  { title: '200K output tokens a minute', limits: { requests: 4000, 'output-tokens': 2e5 } },
  { title: 'Two processes on 1,200 a minute', limits: { requests: 1200 }, processes: 2 },
];

async function measure(client, { limits, processes = 1, characters = 100 }) {
  const { url, seen, stop } = await startMock({ limits, latencyMs: 200 });
  const args = [client, url, REQUESTS / processes, characters];
  const children = Array.from({ length: processes }, () =>
    fork(new URL('client.mjs', import.meta.url), args, { env: {} }),
  );
  const hearAll = () => Promise.all(children.map(async (child) => (await once(child, 'message'))[0]));
  await hearAll();
  const startedAt = performance.now();
  children.forEach((child) => child.send('go'));
  const lost = (await hearAll()).reduce((sum, count) => sum + count);
  const seconds = (performance.now() - startedAt) / 1000;
  stop();
  const used = Math.max(...Object.keys(limits).map((name) => seen.taken[name] / ((limits[name] / 60) * seconds)));
  return { used, refused: seen.refused / seen.requests, lost, seconds };
}

const percent = (part) => `${(part * 100).toFixed(1)}%`;

console.log('| Load | Client | Limit used | Refused | Lost | Time |\n| --- | --- | ---: | ---: | ---: | ---: |');
for (const load of LOADS) {
  for (const client of ['claude-rx', 'sdk']) {
    const { used, refused, lost, seconds } = await measure(client, load);
    console.log(
      `| ${[load.title, client, percent(used), percent(refused), lost, `${seconds.toFixed(1)} s`].join(' | ')} |`,
    );
    if (client === 'claude-rx' && !(used >= 0.9 && refused <= 0.02 && lost === 0)) process.exitCode = 1;
  }
}
