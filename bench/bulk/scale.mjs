// Usage: node bench/bulk/scale.mjs [ROWS…]
// The time and peak memory of the built CLI on so many rows, against a mock that answers at once and sets no limit.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { startMock } from './mock.mjs';

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000, 100_000];
const CLI = fileURLToPath(new URL('../../dist/claude-rx.cjs', import.meta.url));
const PROBE = `process.on('exit', () => require('node:fs').writeSync(1, JSON.stringify(process.resourceUsage())));`;

async function measure(rows, flags) {
  const cwd = mkdtempSync(join(tmpdir(), 'claude-rx-scale-'));
  const lines = Array.from({ length: rows }, (_, id) => `${id},${'A review of some length. '.repeat(8)}\n`);
  writeFileSync(join(cwd, 'rows.csv'), `id,review\n${lines.join('')}`);
  writeFileSync(join(cwd, 'probe.cjs'), PROBE);
  const { url, stop } = await startMock();
  const args = ['-r', './probe.cjs', CLI, '--each', 'rows.csv', '--out', 'out.jsonl', ...flags, 'Rate this review'];
  const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url };
  const startedAt = performance.now();
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'ignore'] });
  const [{ userCPUTime, systemCPUTime, maxRSS }, [code]] = await Promise.all([
    json(child.stdout),
    once(child, 'close'),
  ]);
  const seconds = (performance.now() - startedAt) / 1000;
  stop();
  rmSync(cwd, { recursive: true });
  if (code !== 0) throw new Error(`The run ended with ${code}`);
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  return [`${seconds.toFixed(1)} s`, `${cpuSeconds.toFixed(1)} s`, `${Math.round(maxRSS / 1024)} MB`];
}

console.log('| Path | Rows | Time | CPU time | Peak memory |\n| --- | ---: | ---: | ---: | ---: |');
for (const flags of [[], ['--batch']]) {
  for (const rows of SIZES) {
    const cells = [`\`${flags[0] ?? '--each'}\``, rows.toLocaleString('en-US'), ...(await measure(rows, flags))];
    console.log(`| ${cells.join(' | ')} |`);
  }
}
