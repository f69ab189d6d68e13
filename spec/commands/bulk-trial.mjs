// Usage: npm run trial:bulk [-- ROWS]
// Sends ROWS rows through --each and through --batch, against a mock that limits and fails at random. Each job is
// killed three times and repeated until it exits with 0. Fails unless each row then has exactly one answer, its own,
// and no more were paid for twice than the kills excuse.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { startMock } from '../../bench/bulk/mock.mjs';

const ROWS = Number(process.argv[2] ?? 10_000);
assert(Number.isInteger(ROWS) && ROWS >= 100, 'The number of rows is a whole number from 100');
const JOBS = 24;
const KILLS = 3;
const MOST_RUNS = 20;
const FAULTS = { limits: { requests: 12_000 }, failureRate: 0.03 };
const { CLAUDE_RX_EXECUTABLE: executable } = process.env;
const [program, ...programArgs] = executable
  ? [executable]
  : [process.execPath, fileURLToPath(new URL('../../dist/claude-rx.cjs', import.meta.url))];

const rowAt = (at) => ({ id: `row/${at}`, review: `Review ${at}; "fine"\nbut late` });
const toCsv = ({ id, review }) => `${id};"${review.replaceAll('"', '""')}"\r\n`;

/** Runs one job to its end. `faults` gets the function that kills the run under way, and gives the mock's options. */
async function trial(title, flags, faults, mostPaidTwice) {
  const cwd = mkdtempSync(join(tmpdir(), 'claude-rx-trial-'));
  const rows = Array.from({ length: ROWS }, (_, at) => rowAt(at));
  writeFileSync(join(cwd, 'rows.CSV'), `\ufeffid;review\r\n${rows.map(toCsv).join('')}`);
  const ends = [];
  let child;
  const { url, seen, stop } = await startMock({ ...FAULTS, ...faults(() => child.kill('SIGKILL'), cwd) });
  const startedAt = performance.now();
  try {
    while (ends.at(-1) !== 0) {
      const args = [...programArgs, '--each', 'rows.CSV', '--out', 'out.jsonl', ...flags, 'Rate this review'];
      const env = { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url, HOME: cwd };
      child = spawn(program, args, { cwd, env, stdio: ['ignore', 'ignore', 'pipe'] });
      const [stderr, [code, signal]] = await Promise.all([text(child.stderr), once(child, 'close')]);
      ends.push(signal ?? code);
      assert([0, 1, 'SIGKILL'].includes(ends.at(-1)) && ends.length < MOST_RUNS, `Runs ended with ${ends}: ${stderr}`);
      // A kill seldom falls inside a write, so this leaves what one would.
      if (signal) appendFileSync(join(cwd, 'out.jsonl'), '{"id":"row/0","text":"Re: {');
    }
    const lines = readFileSync(join(cwd, 'out.jsonl'), 'utf8').trimEnd().split('\n');
    const answers = lines.map((line) => JSON.parse(line)).map(({ id, text }) => `${id} ${text}`);
    assert.deepEqual(answers.sort(), rows.map((row) => `${row.id} Re: ${JSON.stringify(row)}`).sort());
    assert.equal(ends.filter((end) => end === 'SIGKILL').length, KILLS);
    assert(seen.failed > 0, 'Nothing failed');
    assert(seen.billed - ROWS <= mostPaidTwice, `${seen.billed - ROWS} rows were paid for twice`);
    assert.deepEqual(readdirSync(cwd).sort(), ['out.jsonl', 'rows.CSV']);
  } finally {
    stop();
    rmSync(cwd, { recursive: true });
  }
  const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
  const counts = `${seen.billed - ROWS} paid for twice, ${seen.failed} failures, ${seen.refused} over the limit`;
  console.log(`${title}: ${ROWS} rows, one answer each; ${counts}; runs ended with ${ends.join(', ')}; ${seconds} s`);
}

function killAtEachQuarter(kill) {
  const moments = [1, 2, 3].map((quarter) => Math.floor((ROWS * quarter) / 4));
  let answers = 0;
  return { latencyMs: 20, onAnswer: () => moments.includes(++answers) && kill() };
}

/** After the batch is made but before its id has arrived, during a poll, and when half the results are written. */
function killAtEachStage(kill, cwd) {
  const stages = ['create', 'poll', 'results'];
  const hasRecordedId = () =>
    readdirSync(cwd).some((name) => /\.batch-/.test(name) && JSON.parse(readFileSync(join(cwd, name))).id);
  const onBatchCall = async (stage) => {
    if (stage !== stages[0] || (stage === 'results' && !hasRecordedId())) return;
    stages.shift();
    if (stage === 'results') await sleep(200);
    kill();
    await sleep(50);
  };
  return { onBatchCall };
}

await trial('--each', ['--jobs', String(JOBS)], killAtEachQuarter, KILLS * JOBS);
await trial('--batch', ['--batch'], killAtEachStage, 0);
