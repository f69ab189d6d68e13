import { missingFromTime } from '../../src/harness/check/local-time.js';
import { CLI, folder } from '../support/cli.js';
import { harness, mutant, oneLine } from './support.js';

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
  ['the client that the broken ones are made from', mutant],
])('passes %s, and leaves point 7 unchecked', async (_, source) =>
  expect(await check(source())).toMatchObject({ code: 0, results: [...Array(6).fill('pass'), 'not checked'] }),
);

const PRINT = 'process.stdout.write(delta.text);';
const PRINT_LINES = `globalThis.held = (globalThis.held ?? '') + delta.text;
  if (held.includes('\\n')) process.stdout.write(held), (held = '');
  }
  if (type === 'content_block_stop' && globalThis.held) { process.stdout.write(held), (held = '');`;

// The first point listed is the one whose reason is given. No point outside the list may fail.
it.each([
  ['has a key of its own', [1, 6], 'did not send the key', 'process.env.ANTHROPIC_API_KEY', "'built-in'"],
  ['reads stdin as Latin-1', [2], 'naÃ¯ve', "(0, 'utf8')", "(0, 'latin1')"],
  ['reads one line of stdin', [2], 'the prompt has', "(0, 'utf8')", "(0, 'utf8').split('\\n')[0]"],
  ['sends another version', [3], 'anthropic-version', '2023-06-01', '2023-01-01'],
  ['sends another max_tokens', [3], 'max_tokens is not 32000', '32000', '1024'],
  ['buffers up to a newline', [4], 'printed nothing while the reply was held', PRINT, PRINT_LINES],
  ['decodes each chunk alone', [4], '\uFFFD', ".setEncoding('utf8')", ''],
  ['omits the last newline', [4], 'stdout has', "process.stdout.write('\\n')", ''],
  [
    'prints thinking',
    [4],
    'Three places',
    'block.thinking += delta.thinking',
    '(block.thinking += delta.thinking), process.stdout.write(delta.thinking)',
  ],
  ['drops the echo', [5], 'answers no open tool_use', "{ role: 'assistant', content }, ", ''],
  [
    'echoes only the calls',
    [5],
    'its thinking block',
    "'assistant', content }",
    "'assistant', content: content.filter((b) => b.id) }",
  ],
  ['echoes no signature', [5], 'needs its signature', '= delta.signature', "= ''"],
  ['answers one call of two', [5], 'a tool_result for each', '.map(answer)', '.map(answer).slice(0, 1)'],
  ['stops after one round', [5], 'made 2 requests', "!== 'tool_use') return", "!== 'tool_use' || messages[1]) return"],
  ['ignores the time zone', [5], 'the result for Asia/Kolkata', 'input.timezone', "'UTC'"],
  ['declares another tool', [5], 'does not declare', "'local_time'", "'clock'"],
  ['exits 0 on an error', [6], 'exited with 0', 'process.exit(1)', 'process.exit(0)'],
  ['prints the raw error body', [6], 'stderr lacks', 'JSON.parse(rest).error.message', 'rest'],
  ['prints errors on stdout', [6, 4], 'stderr lacks', 'console.error', 'console.log'],
])('fails a client that %s on points %j', async (_, points, reason, from, to) => {
  const { code, results, reasons } = await check(mutant(from, to));
  expect(results.flatMap((result, at) => (result === 'fail' ? at + 1 : []))).toEqual(points.toSorted());
  expect(reasons[points[0] - 1]).toContain(reason);
  expect(code).toBe(1);
});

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

it.each([
  ['2026-03-07 21:05:09 +05:30', undefined],
  ['2026-03-07T21:05:09+0530', undefined],
  ['Saturday, 7 March 2026 at 21:05 GMT+5:30', undefined],
  ['2026-03-08 21:05 +05:30', 'the date'],
  ['21:05 +05:30', 'the date'],
  ['2026-03-07 9:05 PM +05:30', 'the 24-hour time'],
  ['2026-03-07 21:05 IST', 'the offset'],
  ['2026-03-07 21:05 -05:30', 'the offset'],
])('finds that the tool result "%s" lacks: %s', (result, lack) => {
  const now = Date.parse('2026-03-07T15:35:09Z');
  expect(missingFromTime(result, 'Asia/Kolkata', now - 60_000, now)?.split(' in ')[0]).toBe(lack);
});
