import { CLI, folder } from '../support/cli.js';
import { harness, mutant, oneLine } from './support.js';

jest.setTimeout(120_000);

async function check(source) {
  const args = ['check', '--', process.execPath, source === undefined ? CLI : 'client.cjs'];
  const { code, stdout } = await harness(args, { cwd: folder({ 'client.cjs': source ?? '' }) });
  const rows = stdout
    .trimEnd()
    .split('\n')
    .map((line) => /^(\d) .*? {2}(pass|fail|not checked) +(.+)/.exec(line));
  expect(rows.map((row) => row?.[1]).join('')).toBe('1234567');
  return { code, results: rows.map((row) => row[2]), reasons: rows.map((row) => row[3]) };
}

it.each([
  ['the built client', () => undefined],
  ['the floor of the bench', mutant],
])('passes %s, and leaves point 7 unchecked', async (_, source) =>
  expect(await check(source())).toMatchObject({ code: 0, results: [...Array(6).fill('pass'), 'not checked'] }),
);

// judge.spec.ts has the many variants. These show that a fault is put down to its own points alone.
it.each([
  ['has a key of its own', [1], 'did not send the key', 'process.env.ANTHROPIC_API_KEY', "'built-in'"],
  ['reads stdin as Latin-1', [2], 'with an awkward prompt: ', "(0, 'utf8')", "(0, 'latin1')"],
  ['ignores the time zone', [5], 'the result for Asia/Tokyo', 'input.timezone', "'UTC'"],
  ['prints errors on stdout', [6, 4], 'with a 401: stderr lacks', 'console.error', 'console.log'],
])('fails a client that %s on points %j', async (_, points, reason, from, to) => {
  const { code, results, reasons } = await check(mutant(from, to));
  expect(results.flatMap((result, at) => (result === 'fail' ? at + 1 : []))).toEqual(points.toSorted());
  expect(reasons[points[0] - 1]).toContain(reason);
  expect(code).toBe(1);
});

it('passes no point that a refused client never reached', async () =>
  expect((await check(mutant('32000', '0'))).results).toEqual([
    'pass',
    'not checked',
    'fail',
    ...Array(4).fill('not checked'),
  ]));

it('judges only point 1 of a client that never calls, and quotes it harmlessly', async () => {
  const { code, results, reasons } = await check("console.error('no \\x1b[2J\\x9bconfig'); process.exit(3)");
  expect({ code, results }).toEqual({ code: 1, results: ['fail', ...Array(6).fill('not checked')] });
  expect(reasons[0]).toContain('exited with 3 and said "no \\u001b[2J\\u009bconfig"');
});

it.each([
  [['check', '--', './absent'], 1, 'cannot run ./absent'],
  [['check', './client'], 2, 'name the client after --'],
  [['chekc'], 2, 'check, record, replay, bench'],
  [['replay'], 2, 'name a folder'],
  [['replay', '.', '--sped', '2'], 2, '--sped'],
  [['replay', '.', '--speed', 'fast'], 2, '--speed takes a number'],
  [['record', '.', '--port', '70000'], 2, '--port takes a whole number'],
  [['bench', '--runs', '0'], 2, '--runs takes a whole number'],
])('answers %j with exit code %i and one line', async (args, code, message) =>
  expect(await harness(args, { cwd: folder() })).toEqual({ code, stdout: '', stderr: oneLine(message) }),
);
