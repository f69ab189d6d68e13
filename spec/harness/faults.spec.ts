import { resolve } from 'node:path';
import { checkFaults, loadScenarios } from '../../src/harness/check/faults.js';
import { CLI, folder } from '../support/cli.js';
import { harness } from './support.js';
import { CUT_SHORT, ECHO, PARSE, REFUSED, REPORT, retrying, STOPPED, TURN, variant } from './variants.js';

jest.setTimeout(180_000);

const SCENARIOS = loadScenarios(resolve(__dirname, '../../fixtures/faults'));
const named = (pattern) => SCENARIOS.filter(({ name }) => new RegExp(`^(${pattern})$`).test(name));
const failures = async (client, scenarios) =>
  (await checkFaults(client, scenarios)).filter(({ result }) => result !== 'pass');

describe('check --faults', () => {
  it('passes claude-rx on every scenario', async () => {
    const { code, stdout } = await harness(['check', '--faults', '--', process.execPath, CLI], { cwd: folder() });
    const rows = stdout.trimEnd().split('\n');
    expect(rows.map((row) => row.split(/ {2,}/))).toEqual(SCENARIOS.map(({ name, about }) => [name, 'pass', about]));
    expect(code).toBe(0);
  });

  it('fails a program that is no client on every scenario, and exits with 1', async () => {
    const { code, stdout, stderr } = await harness(['check', '--faults', '--', 'false']);
    expect(stdout.match(/ fail .*sent nothing/g)).toHaveLength(SCENARIOS.length);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(`0 of ${SCENARIOS.length}`) });
  });

  it('has only scenarios that are marked synthetic', () =>
    expect(SCENARIOS.filter(({ synthetic }) => synthetic !== true)).toEqual([]));
});

const AGAIN = [TURN, `await post(messages).then(receive).catch(() => post(messages).then(receive))`];

describe('the scenarios pass a client that', () =>
  it.concurrent.each([
    ['never retries', '.*', []],
    [
      'retries a status, and exits with 99',
      'status-.*',
      [...retrying("(response.headers['retry-after'] ?? 0) * 1000"), 'exitCode = 1', 'exitCode = 99'],
    ],
    [
      'retries a broken reply, and prints only whole ones',
      '(cut|error|event)-.*|ok-(empty|page)',
      [
        ...AGAIN,
        'print(text.slice(0, text.length - held.length));',
        '',
        CUT_SHORT,
        `${CUT_SHORT} print(blocks[0]?.text ?? '');`,
      ],
    ],
    [
      'goes on after a pause',
      'reply-paused',
      [STOPPED, `if (stop === 'pause_turn') { messages.push(${ECHO}); continue; }`],
    ],
    [
      'needs message_stop',
      'reply-no-stop-event',
      ["'message_stop') break", "'message_stop') { blocks.whole = true; break; }", 'if (!stop)', 'if (!blocks.whole)'],
    ],
    [
      'ends in silence on another stop reason',
      'call-then-(refusal|unknown-stop)',
      [STOPPED, "if (stop !== 'tool_use') return;"],
    ],
    ['refuses a call without is_error', 'call-unknown-.*', [', is_error: true', '']],
  ])('%s', async (_, pattern, edits) => expect(await failures(variant(...edits), named(pattern))).toEqual([])));

const FORGIVING = [REPORT, '', 'exitCode = 1', 'exitCode = 0'];
const MENDING = ['JSON.parse(inputs[at])', "{ timezone: inputs[at].split('\"')[3] }"];

// What a client does, the scenarios that it must fail, part of each reason, and the edits that make it so.
const WRONG = [
  [
    'takes a cut for an end',
    'cut-(cleanly|in-second-turn)|ok-(empty|page|json|gzip)|cut-in-line',
    'exited with 0',
    [CUT_SHORT, "stop ??= 'end_turn';"],
  ],
  ['runs the call of a cut reply', 'cut-after-call', 'answered toolu_1', [CUT_SHORT, "stop ??= 'tool_use';"]],
  ['repeats text', 'cut-in-text|error-event-in-text|cut-with-done', 'stdout has', AGAIN],
  ['repeats a whole reply', 'reply-no-stop-event', 'stdout has', [TURN, `(${TURN}, ${TURN})`]],
  ['swallows failures', 'cut-(before-headers|between-turns)|error-event-first|status-50.*', 'exited with 0', FORGIVING],
  ['fails in silence', 'status-529-always', 'said nothing', [REPORT, '']],
  [
    'skips an event that it cannot read',
    'event-broken',
    'stdout has',
    [PARSE, `(() => { try { return ${PARSE}; } catch { return {}; } })()`],
  ],
  ['retries at once', 'status-429-wait', 'retried after', retrying(0)],
  [
    'retries for ever',
    'status-529-always',
    'more than 200 requests',
    [REFUSED, `${REFUSED} if (response.statusCode > 500) return post(messages);`],
  ],
  ['waits for days', 'status-429-days', 'was stopped', [REFUSED, `${REFUSED} setTimeout(() => {}, 2e8);`]],
  ['quotes the server', 'key-in-(error|event)', 'the key reached stderr', [".replaceAll(key, '***')", '']],
  ['prints the page', 'key-in-page', 'the key reached stdout', [REFUSED, `${REFUSED} print(raw);`]],
  [
    'follows a redirect',
    'key-redirected',
    'the key reached another server',
    [REFUSED, `${REFUSED} await fetch(response.headers.location, { headers });`],
  ],
  ['keeps the newline of a key', 'key-with-spaces', 'exited with 1', ['KEY.trim()', 'KEY']],
  ['doubles a slash', 'url-with-slash', 'not POST //v1', [".replace(/\\/$/, '')", '']],
  ['drops the path', 'url-with-prefix', 'not POST /v1', ['request(url,', "request(new URL('/v1/messages', url),"]],
  ['has no limits', 'endless-.*', 'was stopped', ['.take(9)', '', 'rest.length > 2e6', 'false']],
  [
    'drops what a full pipe refuses',
    'stdout-slow',
    'stdout has',
    [
      'process.stdout.write(text)',
      "{ try { require('fs').writeSync(process.stdout.fd, text); } catch {} }",
      'const tools',
      'process.stdout._handle.setBlocking(false);\nconst tools',
    ],
  ],
  [
    'writes on to nobody',
    'stdout-closed',
    'was stopped',
    ['const tools', "process.stdout.on('error', () => {});\nconst tools"],
  ],
  ['ends lines at LF alone', 'sse-cr(lf)?', 'cut short', ['/\\r\\n?|\\n/', "'\\n'"]],
  ['needs a space', 'sse-no-space', 'cut short', ["'data:'", "'data: '"]],
  ['reads one line an event', 'sse-many-lines', 'exited with 1', ["data.splice(0).join('\\n')", 'data.splice(0)[0]']],
  ['parses [DONE]', 'sse-data-only', 'exited with 1', ["if (type === 'message_stop') break;", '']],
  ['holds 64 KB of a line', 'sse-long-line', 'exited with 1', ['line.slice(5)', 'line.slice(5, 65536)']],
  ['prints half a character', 'text-half-character', '\uFFFD', ['text.length - held.length', 'Infinity']],
  ['needs a block', 'reply-empty', 'exited with 1', ['blocks.some((block) => block.text)', 'blocks[0].text']],
  [
    'needs usage',
    'reply-no-usage',
    'exited with 1',
    ['stop = delta.stop_reason', 'stop = event.usage.output_tokens && delta.stop_reason'],
  ],
  ['waits for the end of the body', 'reply-stays-open', 'was stopped', ["if (type === 'message_stop') break;", '']],
  ['takes a pause for an end', 'reply-paused', 'its last message', [STOPPED, '']],
  [
    'counts blocks itself',
    'blocks-with-gaps',
    'did not answer',
    ['blocks[index] = event.content_block', 'blocks.push(event.content_block)'],
  ],
  ['has one input', 'blocks-interleaved', 'exited with 1', ["(inputs[index] ?? '') +", "(inputs.at(-1) ?? '') +"]],
  ['echoes empty text', 'echo-empty-text', 'cannot be empty', ["block.text !== ''", 'true']],
  [
    'ignores the deltas of thinking',
    'echo-(hidden-)?thinking',
    'needs its signature',
    ["'thinking_delta'", "''", "'signature_delta'", "''"],
  ],
  [
    'echoes what it knows',
    'echo-(hidden-thinking|unknown-block)',
    'the echo',
    ["block.text !== ''", 'block.id || block.signature'],
  ],
  ['parses an empty input', 'call-empty-input', 'exited with 1', ['(inputs[at] ?', '(at in inputs ?']],
  ['mends an input', 'call-(broken-input|cut-by-limit)', 'answered toolu_1', [...MENDING, STOPPED, '']],
  ['runs any tool', 'call-unknown-tool', 'answered toolu_1', ["name !== 'local_time'", 'false']],
  [
    'gives UTC for an unknown zone',
    'call-unknown-zone',
    'answered toolu_1',
    ['content: error.message, is_error: true', "content: timeIn('UTC')"],
  ],
  ['ignores the stop reason', 'call-then-(refusal|unknown-stop)', 'answered toolu_1', [STOPPED, '']],
  ['drops a call in silence', 'call-then-end-turn', 'did not answer', ['calls.length === 0', "stop === 'end_turn'"]],
  ['has no limit of rounds', 'call-for-ever', 'more than 200 requests', ['round < 25', 'true']],
];

describe('the scenarios fail a client that', () =>
  it.concurrent.each(WRONG)('%s: %s', async (_, pattern, reason, edits) => {
    // One that hangs need not be waited for.
    const scenarios = named(pattern).map((scenario) =>
      reason === 'was stopped' ? { ...scenario, seconds: 2 } : scenario,
    );
    const expected = scenarios.map(({ name }) => ({
      title: name,
      result: 'fail',
      reason: expect.stringContaining(reason),
    }));
    expect(await failures(variant(...edits), scenarios)).toEqual(expected);
  }));

it('has a client above that fails each scenario', () =>
  expect(named(WRONG.map(([, pattern]) => pattern).join('|'))).toEqual(SCENARIOS));
