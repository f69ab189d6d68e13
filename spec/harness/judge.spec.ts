import { execFileSync } from 'node:child_process';
import { EXERCISES } from '../../src/harness/check/exercises.js';
import { missingFromTime } from '../../src/harness/check/local-time.js';
import { checkClient, runExercise } from '../../src/harness/check/points.js';
import { ECHO, NEWLINE, PARSE, PRINT, REPORT, retrying, STDIN, TIME, variant } from './variants.js';

jest.setTimeout(120_000);

const date = (flag) => `require('child_process').execSync('date ${flag}', { env: { TZ: timeZone } }).toString()`;

// Each of these is run through all of check, so it takes several liberties at once.
describe('check passes a client that', () => {
  const RIGHT = {
    'is the one that the others are made from': [],
    'has another model and max_tokens, ends every turn with a newline, and gives the time as date does': [
      ...["'claude-opus-5-5', max_tokens: 32000", "'claude-haiku-4-5', max_tokens: 1024"],
      ...[NEWLINE, "print('\\n');", TIME, date('')],
    ],
    'prints no newline, trims the prompt, has a system prompt, and gives the time as mail does': [
      ...[NEWLINE, '', STDIN, `${STDIN}.trim().replaceAll('\\r\\n', '\\n')`],
      ...['stream: true', "stream: true, system: 'Be brief.', temperature: 1", TIME, date('-R')],
    ],
    'opens its streams by name, logs to stderr, retries, and exits with 70': [
      ...[STDIN, "readFileSync('/dev/stdin', 'utf8')", 'exitCode = 1', 'exitCode = 70', ...retrying(1)],
      ...[PRINT, "const print = (text) => (require('fs').appendFileSync('/dev/stdout', text), console.error('.'));"],
      ...[REPORT, "require('fs').appendFileSync('/dev/stderr', `Oh no: ${error.stack}`);"],
    ],
    'sends blocks for strings, answers calls last to first, and ends each block of text with a newline': [
      ...['content: prompt', "content: [{ type: 'text', text: prompt }]", 'map(answer)', 'map(answer).reverse()'],
      ...["timeIn(input.timezone ?? '')", "[{ type: 'text', text: timeIn(input.timezone) }], is_error: false"],
      ...[
        NEWLINE,
        '',
        "if (type === 'error')",
        "if (type === 'content_block_stop' && blocks[index].text) print('\\n');\nif (type === 'error')",
      ],
    ],
    'flushes on a timer, gives up on a huge prompt, adds a charset, and stops after ten rounds': [
      ...[
        PRINT,
        'const print = (text) => setTimeout(() => process.stdout.write(text), 10);',
        'round < 25',
        'round < 10',
      ],
      ...['const messages =', "if (prompt.length > 2e5) throw new Error('too long');\nconst messages ="],
      ...["'application/json'", "'application/json; charset=utf-8'"],
    ],
  };

  it.concurrent.each(Object.entries(RIGHT))('%s', async (_, edits) => {
    const verdicts = await checkClient(variant(...edits));
    expect(verdicts.filter(({ result }) => result !== 'pass')).toEqual([
      expect.objectContaining({ title: 'one file' }),
    ]);
    expect(verdicts[4].reason).not.toContain('thinking');
  });

  it.concurrent('knows no thinking, and says what that will cost', async () => {
    const verdicts = await checkClient(variant("'thinking_delta'", "''", "'signature_delta'", "''"));
    expect(verdicts.map(({ result }) => result)).toEqual([...Array(6).fill('pass'), 'not checked']);
    expect(verdicts[4].reason).toContain('echoes thinking empty');
  });
});

const [TEXT, PROMPT, LONG, HUGE, ROUNDS, SPELLING, LONG_REPLY, THINKING, E401, E429, E529, E400] = EXERCISES;

/** A print that keeps text back until `when` holds, or the program ends. */
const flushing = (when) => [
  PRINT,
  `let [kept, count, turns] = ['', 0, 0];
  process.on('exit', () => process.stdout.write(kept));
  const print = (text) => {
    kept += text;
    if (${when}) process.stdout.write(kept), (kept = '');
    count += 1;
    if (text === '\\n') turns += 1;
  };`,
];
const printing = (text) => [PRINT, `const print = (text) => process.stdout.write(${text});`];
const prompting = (change) => [STDIN, STDIN + change];
const later = (statement) => ['const body =', `if (messages.length > 1) ${statement};\nconst body =`];
const echoing = (blocks) => [ECHO, `{ role: 'assistant', content: ${blocks} }`];
const timing = (change) => [TIME, TIME + change];
const STANDARD_TIME = `[0, 6].map((month) => new Date(2030, month).toLocaleString('sv', { timeZone, timeZoneName: 'longOffset' }).split('GMT')[1].replace('−', '-'))
  .map((offset) => [offset, -Date.parse('1970-01-01T00:00' + offset)]).sort((a, b) => a[1] - b[1])
  .map(([offset, ms]) => new Date(+now + ms).toISOString().slice(0, 19) + offset)[0]`;

// What a client does, the one exercise that shows it, part of the reason, and the edits that make it so.
const WRONG = {
  environment: [
    ['has a key of its own', E401, 'did not send the key', ['process.env.ANTHROPIC_API_KEY', "'built-in'"]],
    ['cuts the key', E401, 'did not send the key', ['KEY.trim()', 'KEY.slice(0, 32)']],
    ['sends another key later', E400, 'did not send the key', later("headers['x-api-key'] = 'other'")],
    ['reads another variable', E401, 'sent nothing', ['ANTHROPIC_BASE_URL', 'BASE_URL']],
  ],
  prompt: [
    ['reads Latin-1', PROMPT, 'naÃ¯ve', [STDIN, "readFileSync(0, 'latin1')"]],
    ['reads one line', PROMPT, 'the prompt of request 1', prompting(".split('\\n')[0]")],
    ['drops blank lines', PROMPT, 'the prompt', prompting(".replace(/\\n\\n/g, '\\n')")],
    ['trims each line', PROMPT, 'the prompt', prompting(".replace(/ +$/gm, '')")],
    ['drops control characters', PROMPT, 'the prompt', prompting(".replace(/[\\x01-\\x08]/g, '')")],
    ['normalises Unicode', PROMPT, 'the prompt', prompting('.normalize()')],
    ['expands backslashes', PROMPT, 'the prompt', prompting(".replaceAll('\\\\n', '\\n')")],
    ['adds to the prompt', PROMPT, 'the prompt', prompting(" + ' Be brief.'")],
    ['escapes too little', PROMPT, 'not JSON', ['.end(body)', ".end(body.replace('\\\\u0001', '\\x01'))"]],
    ['loses the prompt later', PROMPT, 'request 2', later("messages[0].content = 'Go on'")],
    ['cuts it at 4,096', LONG, 'the prompt', prompting('.slice(0, 4096)')],
    ['cuts it at 100,000', LONG, 'the prompt', prompting('.slice(0, 1e5)')],
    ['cuts it at 1 MiB', HUGE, 'the prompt', prompting('.slice(0, 2 ** 20)')],
    [
      'reads once',
      LONG,
      'the prompt',
      [STDIN, "((b) => b.toString('utf8', 0, require('fs').readSync(0, b)))(Buffer.alloc(1e7))"],
    ],
    [
      'decodes each read alone',
      LONG,
      '\uFFFD',
      [STDIN, "readFileSync(0, 'latin1').replace(/[^]{1,65536}/g, (part) => Buffer.from(part, 'latin1'))"],
    ],
    [
      'refuses 64 KB',
      LONG,
      'sent nothing',
      ['const messages =', 'if (prompt.length > 65536) return;\nconst messages ='],
    ],
  ],
  request: [
    ['sends another version', E401, 'anthropic-version', ['2023-06-01', '2023-01-01']],
    ['sends a bearer token', E401, 'x-api-key', ["'x-api-key': key", 'authorization: `Bearer ${key}`']],
    ['sends a form', E401, 'content-type', ['application/json', 'application/x-www-form-urlencoded']],
    ['posts elsewhere', E401, 'expected POST /v1/messages', ['/v1/messages', '/v1/complete']],
    ['has no model', E401, 'model', ["model: 'claude-opus-5-5', ", '']],
    ['has max_tokens as a string', E401, 'max_tokens', ['32000', "'32000'"]],
    ['asks for no stream', E401, 'stream is not true', ['stream: true', 'stream: false']],
    ['asks for no stream later', E400, 'stream is not true', ['stream: true', 'stream: messages.length === 1']],
    ['changes the version later', E400, 'anthropic-version', later("headers['anthropic-version'] = 'latest'")],
  ],
  streaming: [
    ['prints at the end', TEXT, '"Here" was not printed', flushing('false')],
    ['flushes at newlines', TEXT, '"Here" was not printed', flushing("text.includes('\\n')")],
    ['flushes the first delta alone', TEXT, 'was not printed', flushing('count === 0')],
    ['flushes the first ten deltas', TEXT, 'was not printed', flushing('count < 10')],
    ['flushes every other delta', TEXT, 'was not printed', flushing('count % 2 === 0')],
    ['flushes the first turn alone', ROUNDS, 'was not printed', flushing('turns === 0')],
    ['flushes all but the last turn', ROUNDS, 'was not printed', flushing('turns < 3')],
    ['decodes each chunk alone', TEXT, '\uFFFD', ["response.setEncoding('utf8');", '']],
    ['forgets the end of a chunk', TEXT, 'stdout has', ['rest = lines.pop();', 'lines.pop();']],
    ['ends lines at U+2028', TEXT, 'stdout has', ['/\\r\\n?|\\n/', '/[\\n\\u2028]/']],
    ['trims deltas', TEXT, 'stdout has', printing('text.trim()')],
    ['skips blank deltas', TEXT, 'stdout has', printing("text.trim() ? text : ''")],
    ['skips a repeated delta', TEXT, 'stdout has', printing("text === print.last ? '' : (print.last = text)")],
    ['prints a line a delta', TEXT, 'stdout has', printing("text + '\\n'")],
    ['prints through a format', TEXT, 'stdout has', printing("text.replace('%s', '')")],
    ['unescapes twice', TEXT, 'stdout has', printing("text.replaceAll('\\\\n', '\\n')")],
    ['prints two newlines', TEXT, 'stdout has', [NEWLINE, "print('\\n\\n');"]],
    ['prints the first block alone', TEXT, 'stdout has', ['held + delta.text', "index ? '' : delta.text"]],
    ['prints unknown events', TEXT, 'an unknown', ['const { type,', "print(event.text ?? '');\nconst { type,"]],
    ['stops at a ping', TEXT, 'stdout has', ["type === 'message_stop'", "type === 'ping'"]],
    [
      'looks for a word in a line',
      TEXT,
      'stdout has',
      ["type === 'message_stop'", "JSON.stringify(event).includes('message_stop')"],
    ],
    [
      'exits with 1 after an answer',
      TEXT,
      'exited with 1',
      ['=== 0) return;', '=== 0) return (process.exitCode = 1);'],
    ],
    ['prints its calls', ROUNDS, 'stdout has', ['const result =', 'print(name);\nconst result =']],
    ['prints thinking', THINKING, 'stdout has', ['+= delta.thinking', '+= (print(delta.thinking), delta.thinking)']],
    ['prints errors on stdout too', E401, 'stdout has', [REPORT, `${REPORT} print(error.message);`]],
    [
      'needs the type first',
      SPELLING,
      'stdout has',
      [
        PARSE,
        `{ ...JSON.parse(data[0]), type: /"type": ?"(\\w+)/.exec(data.pop())[1], ...(/"text_delta", ?"text"/.test(line) ? {} : { delta: {} }) }`,
      ],
    ],
    [
      'needs compact JSON',
      SPELLING,
      'stdout has',
      [PARSE, `JSON.parse(/"type":"/.test(data[0]) ? data.pop() : (data.pop(), '{}'))`],
    ],
    ['knows no \\u', SPELLING, 'stdout has', ['line.slice(5)', "line.slice(5).replace(/(?<!\\\\)\\\\u/g, 'u')"]],
    ['cuts a long line', LONG_REPLY, 'stdout has', ['line.slice(5)', 'line.slice(5, 8192)']],
  ],
  'tool loop': [
    ['declares another tool', E400, 'does not declare', ["name: 'local_time'", "name: 'clock'"]],
    ['declares another field', E400, 'does not declare', ['{ timezone: {', '{ zone: {']],
    [
      'declares a second tool',
      E400,
      'does not declare',
      ['tools = [', "tools = [{ name: 'b', input_schema: { type: 'object' } }, "],
    ],
    ['declares no tool later', E400, 'request 2 does not declare', later('tools.pop()')],
    ['runs no call', E400, 'made 1 of 2', ['calls.length === 0', 'true']],
    ['goes on after the answer', LONG, 'after the answer', ['=== 0) return;', '=== 0) continue;']],
    ['drops the echo', ROUNDS, 'answers no open tool_use', [`${ECHO}, `, '']],
    ['echoes the calls alone', ROUNDS, 'its text block', echoing('calls')],
    ['echoes in another order', ROUNDS, 'the echo of reply 1', echoing('content.toReversed()')],
    ['echoes no input', ROUNDS, 'its tool_use block', echoing('content.map((b) => (b.id ? { ...b, input: {} } : b))')],
    [
      'echoes input as a string',
      ROUNDS,
      'must be an object',
      echoing("content.map((b) => (b.id ? { ...b, input: '{}' } : b))"),
    ],
    [
      'echoes empty text',
      ROUNDS,
      'cannot be empty',
      echoing("content[0].text ? content : [{ type: 'text', text: '' }, ...content]"),
    ],
    ['echoes the last delta', ROUNDS, 'its text block', ['.text += delta.text', '.text = delta.text']],
    [
      'cuts the echo',
      LONG_REPLY,
      'its text block',
      echoing('content.map((b) => ({ ...b, text: b.text?.slice(0, 1024) }))'),
    ],
    ['drops thinking', THINKING, 'its thinking block', echoing('content.filter((b) => !b.thinking)')],
    ['drops the signature', THINKING, 'needs its signature', ["'signature_delta'", "''"]],
    ['drops the thoughts', THINKING, 'its thinking block', ["'thinking_delta'", "''"]],
    ['forgets earlier rounds', ROUNDS, 'the echo of reply 1', ['messages.push(', 'messages.splice(1, 2, ']],
    ['answers one call of several', ROUNDS, 'a tool_result for each', ['calls.map(answer)', '[answer(calls[0])]']],
    [
      'mixes up the results',
      ROUNDS,
      'the result for',
      ['calls.map(answer)', 'calls.map((call) => answer({ ...calls[0], id: call.id }))'],
    ],
    ['needs text before a call', ROUNDS, 'made 2 of 8', ['calls.length === 0', '!content[0].text']],
    ['stops after one round', ROUNDS, 'made 2 of 8', ['round < 25', 'round < 2']],
    ['stops after five rounds', ROUNDS, 'made 6 of 8', ['round < 25', 'round < 6']],
    ['keeps the last fragment', ROUNDS, 'made 1 of 8', ["(inputs[index] ?? '') + ", '']],
    [
      'marks results as errors',
      ROUNDS,
      'marked as an error',
      ['...result, content: timeIn', '...result, is_error: true, content: timeIn'],
    ],
    ['ignores the zone', ROUNDS, 'the result for Asia/Kolkata', ["input.timezone ?? ''", "'UTC'"]],
    ['ignores summer time', ROUNDS, 'the 24-hour time', [TIME, STANDARD_TIME]],
    ['has a fixed time', ROUNDS, 'lacks', ['new Date()', 'new Date(1e12)']],
    ['has the date of UTC', ROUNDS, 'the date', timing('.replace(/^.{10}/, now.toISOString().slice(0, 10))')],
    ['counts months from 0', ROUNDS, 'the date', timing('.replace(/(?<=-)\\d\\d/, (month) => month - 1)')],
    ['has a 12-hour clock', ROUNDS, 'the 24-hour time', timing('.replace(/(?<= )\\d\\d/, (hour) => hour % 12 || 12)')],
    ['gives no offset', ROUNDS, 'the offset', timing('.slice(0, 19)')],
    ['gives whole hours of offset', ROUNDS, 'the offset', timing(".replace(/:30$/, ':00')")],
    ['loses the sign of the offset', ROUNDS, 'the offset', timing(".replace(/GMT./, '+')")],
  ],
  errors: [
    ['exits with 0', E401, 'exited with 0', ['exitCode = 1', 'exitCode = 0']],
    ['says nothing', E401, 'stderr lacks', [REPORT, '']],
    ['prints the status alone', E401, 'stderr lacks', ["raw.startsWith('{')", 'false']],
    ['prints the type', E401, 'stderr lacks', ['JSON.parse(raw).error.message', 'JSON.parse(raw).error.type']],
    ['prints the raw body', E400, 'stderr lacks', ['JSON.parse(raw).error.message', 'raw']],
    [
      'reads one chunk of the body',
      E401,
      'stderr lacks',
      ['response.take(9).toArray()', "require('events').once(response, 'data')"],
    ],
    [
      'cuts the message',
      E529,
      'stderr lacks',
      ['JSON.parse(raw).error.message', 'JSON.parse(raw).error.message.slice(0, 200)'],
    ],
    ['knows only a 401', E429, 'stderr lacks', ['statusCode < 300', 'statusCode !== 401']],
    ['knows no 5xx', E529, 'stderr lacks', ['statusCode < 300', 'statusCode % 500 < 300']],
    ['looks at the first status alone', E400, 'stderr lacks', ['statusCode < 300', 'statusCode < 300 || messages[1]']],
  ],
};

describe.each(Object.entries(WRONG))('check finds a fault in the %s of a client that', (point, rows) =>
  it.concurrent.each(rows)('%s', async (_, exercise, reason, edits) => {
    // Those that keep text back would each cost the whole of check's patience.
    const maxHoldMs = reason.includes('was not printed') ? 700 : undefined;
    expect((await runExercise(variant(...edits), exercise, maxHoldMs))[point]).toContain(reason);
  }),
);

it.each([
  ['2026-03-07 21:05:09 +05:30', undefined],
  ['2026-03-07T21:05:09.123456+0530', undefined],
  ['20260307T210509+0530', undefined],
  ['Sat Mar  7 21:05:09 IST 2026', undefined],
  ['Saturday, 7 March 2026 at 21:05 GMT+5:30', undefined],
  ['Saturday, March 7th, 2026, 21:05 India Standard Time', undefined],
  ['Sat Mar 07 2026 21:05:09 GMT+0530 (India Standard Time)', undefined],
  ['2026-03-07 21:05:09.5 +0530 IST m=+0.001', undefined],
  ['07.03.26, 21.05 (UTC+5.5)', undefined],
  ['The time is 21:05 on 07-Mar-2026, at UTC+05:30.', undefined],
  ['{"date":"2026-03-07","time":"21:05:09","offset":19800}', undefined],
  ['2026-03-07 21:05 (9:05 PM) IST', undefined],
  ['2026-03-08 21:05 +05:30', 'the date'],
  ['2025-03-07 21:05 +05:30', 'the date'],
  ['21:05 +05:30', 'the date'],
  ['2026-03-07 9:05 PM +05:30', 'the 24-hour time'],
  ['2026-03-07 15:21:05 +05:30', 'the 24-hour time'],
  ['2026-03-07T21:05:09Z', 'the offset'],
  ['Sat Mar  7 21:05:09 UTC 2026', 'the offset'],
  ['2026-03-07 21:05 -05:30 IST', 'the offset'],
])('the tool result "%s" lacks: %s', (result, lack) => {
  const now = Date.parse('2026-03-07T15:35:09Z');
  expect(missingFromTime(result, 'Asia/Kolkata', now - 60_000, now)?.split(' in ')[0]).toBe(lack);
});

it.each([0, 3, 6, 9])('the formats of date are right for every zone of check in month %i, at any hour', (month) => {
  const zones = EXERCISES.flatMap(({ replies }) => replies.flatMap(({ content = [] }) => content));
  for (const [hour, zone] of zones.flatMap(({ input }) => input?.timezone ?? []).entries()) {
    const now = Date.UTC(2027, month, 10, hour * 2, 30);
    const format = (flags) => execFileSync('date', [`-d@${now / 1000}`, ...flags], { env: { TZ: zone } }).toString();
    for (const flags of [[], ['-Iseconds']]) expect(missingFromTime(format(flags), zone, now, now)).toBeUndefined();
  }
});
