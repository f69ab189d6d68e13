import { readFileSync } from 'node:fs';
import { throughPipes } from '../../src/harness/check/pipes.js';
import { run } from '../../src/harness/run.js';
import { until } from '../support/server.js';

const shell = (line) => ({ command: ['sh', '-c', line], env: { PATH: process.env.PATH } });

function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // An orphan stays a zombie where nothing reaps it, as in many containers.
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

const hasEnded = (pid) =>
  until(
    () => !isRunning(pid),
    () => `the end of process ${pid}`,
  );

describe.each([
  ['a program', (program) => program],
  ['a program behind pipes', throughPipes],
])('%s', (_, wrap) => {
  it('is stopped at the timeout with its children, though it ignores SIGTERM, and keeps its output', async () => {
    const { exit, stdout } = await run(wrap(shell('trap "" TERM; sleep 600 & echo $!; wait')), { timeoutMs: 1500 });
    expect({ exit, stdout }).toEqual({ exit: 'was stopped after 1.5 s', stdout: expect.stringMatching(/^\d+\n$/) });
    await hasEnded(Number(stdout));
  });

  it.each([
    ['stdout', 'echo $$; exec yes'],
    ['stderr', 'exec >&2; echo $$; exec yes'],
  ])('is stopped when it floods %s, just past the limit', async (stream, line) => {
    const outcome = await run(wrap(shell(line)));
    expect(outcome.exit).toBe(`was stopped for flooding ${stream}`);
    expect(Math.floor(outcome[stream].length / 1e6)).toBe(16);
    await hasEnded(parseInt(outcome[stream]));
  });

  it('keeps its exit code and its streams apart, and need not read its input', async () =>
    expect(await run(wrap(shell('echo out; echo err >&2; exit 7')), { input: 'x'.repeat(1e6) })).toMatchObject({
      exit: 7,
      stdout: 'out\n',
      stderr: 'err\n',
    }));
});
