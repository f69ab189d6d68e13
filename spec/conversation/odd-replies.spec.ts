import fc from 'fast-check';
import { defer, of, throwError } from 'rxjs';
import { accumulate, ClaudeError, converse, stream, text } from '../../src/index.js';
import { outline, reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { collect, marbles, request } from '../support/marbles.js';
import { fold, play, resultsIn, stored } from '../support/runs.js';
import { call, close, delta, finish, json, open, start, textBlock, words } from '../support/wire.js';

const calling = (input, fields?) => [
  start(),
  open(0, call('a', fields)),
  json(0, input),
  close(0),
  ...finish('tool_use'),
];
const done = reply('Done');

describe('a number in the input of a call', () => {
  const AS_A_STRING = [expect.stringContaining('Send it as a string')];

  it.each([
    '1234567890123456789',
    '-9007199254740993',
    '1e999',
    '1E-999',
    '0.12345678901234567890',
    '[{"x":12345678.123456789012}]',
  ])('keeps it from running when %s would change', (number) => {
    const { ran, requests } = play([calling(`{"quote":"\\"","id":${number}}`), done]);
    expect([ran, resultsIn(requests[1]), requests[1].messages[1].content[0].input]).toEqual([[], AS_A_STRING, {}]);
  });

  it.each([
    '9007199254740992',
    '1.50000000000000000000',
    '100000000000000000000000',
    '6.022e+23',
    '1e308',
    '0e999',
    '"1234567890123456789"',
    '"\\\\\\" 1e999"',
  ])('lets it run when %s stays as it is', (number) =>
    expect(play([calling(`{"id":${number}}`), done]).ran).toEqual(['a']),
  );

  it('lets it run with any double as JSON writes it', () =>
    fc.assert(
      fc.property(
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        (n) => play([calling(JSON.stringify({ n })), done]).ran.length === 1,
      ),
      { seed: 1 },
    ));

  it.each([
    ['content_block_start', (block) => [start(), open(0, block), close(0), ...finish('tool_use')]],
    ['message_start', (block) => [start({ content: [block] }), ...finish('tool_use')]],
  ])('keeps it from running when it arrives whole in %s', (_, events) => {
    for (const input of ['{"ids":[1234567890123456789]}', '{"id":-1e999}']) {
      const { ran, requests } = play([events(call('a', { input: JSON.parse(input) })), done]);
      expect([ran, resultsIn(requests[1])]).toEqual([[], AS_A_STRING]);
    }
  });

  it('keeps it from running after a resume too', () => {
    const { state } = play([calling('{"id":1234567890123456789}')], { maxTurns: 1 });
    const { ran, requests } = play([done], { resume: state });
    expect([ran, resultsIn(requests[0])]).toEqual([[], AS_A_STRING]);
  });
});

describe.each(['__proto__', 'constructor', 'toString'])('the key %s', (key) => {
  it('serves as the id of a call, and keeps one with broken JSON from running', () => {
    const good = play([calling('{}', { id: key }), done]);
    expect([good.ran, Object.keys(good.state.calls), resultsIn(good.requests[1])]).toEqual([['a'], [key], [key]]);
    expect(play([calling('{"n":', { id: key }), done]).ran).toEqual([]);
  });

  it('serves as an index, and is no open block before its start', () => {
    const { state } = play([[start(), open(key, textBlock()), words(key, 'Hi'), ...finish('end_turn')]]);
    expect(state.messages[1].content).toEqual([textBlock('Hi')]);
    expect(play([[start(), json(key, 'x')]]).last.error.kind).toBe('protocol');
  });

  it('names no call for a `tool_end` from elsewhere', () =>
    expect(Object.keys(fold([{ type: 'tool_end', id: key, result: {} }]).calls)).toEqual([]));
});

describe('a forced tool_choice', () => {
  const choices = (tool_choice, options = {}, turns = [reply(toolCall('a')), done]) =>
    play(turns, options, (transport, all) => converse(transport, { ...request, tool_choice }, all)).requests.map(
      (sent) => sent.tool_choice,
    );
  const forced = { type: 'tool', name: 'a', disable_parallel_tool_use: true };
  const free = { type: 'auto', disable_parallel_tool_use: true };

  it('holds for the first turn only', () => {
    expect(choices(forced)).toEqual([forced, free]);
    expect(choices({ type: 'any' })).toEqual([{ type: 'any' }, { type: 'auto' }]);
    expect(choices({ type: 'none' })).toEqual([{ type: 'none' }, { type: 'none' }]);
  });

  it('can be forced again by `prepare`', () =>
    expect(choices(forced, { prepare: (next) => ({ ...next, tool_choice: forced }) })).toEqual([forced, forced]));

  it('holds on a resume only if the first turn is still due', () => {
    const { events } = play([reply(toolCall('a')), done]);
    const upTo = (type) => stored(fold(events.slice(0, events.findIndex((event) => event.type === type) + 1)));
    expect(choices(forced, { resume: upTo('turn_start') }, [done])).toEqual([forced]);
    expect(choices(forced, { resume: upTo('turn_end') }, [done])).toEqual([free]);
  });
});

describe('the usage of a run', () => {
  const total = (first, last) => {
    const [ending, stop] = finish('end_turn');
    const { state, last: end } = play([[start({ usage: first }), { ...ending, usage: last }, stop]]);
    expect(state.usage).toEqual(end.usage);
    return [end.usage.input_tokens, end.usage.output_tokens];
  };
  const step = (type, input_tokens, output_tokens) => ({ type, input_tokens, output_tokens });

  it.each([
    ['a compaction', [step('compaction', 180_000, 3500), step('message', 100, 10)], [180_100, 3510]],
    ['an advisor', [step('message', 60, 4), step('advisor_message', 2000, 18), step('message', 40, 6)], [2100, 28]],
    ['a model that declined midway', [step('message', 90, 7), step('fallback_message', 100, 10)], [190, 17]],
    [
      'no model that declined before any output',
      [step('message', 90, 0), step('fallback_message', 100, 10)],
      [100, 10],
    ],
  ])('counts %s', (_, iterations, expected) =>
    expect(total({}, { input_tokens: 100, output_tokens: 10, iterations })).toEqual(expected),
  );

  it('takes a last 0 for true when the cache has taken the count over, or a compaction has', () => {
    expect(total({ input_tokens: 700 }, { input_tokens: 0, cache_read_input_tokens: 700 })[0]).toBe(0);
    expect(total({ input_tokens: 700 }, { input_tokens: 0, iterations: [step('compaction', 700, 5)] })[0]).toBe(700);
  });

  it('keeps a count that a last 0 would erase', () =>
    expect(total({ input_tokens: 700, output_tokens: 1 }, { input_tokens: 0, output_tokens: 9 })).toEqual([700, 9]));
});

describe("a gateway's slip", () => {
  const around = (...events) => [
    start(),
    open(0, textBlock()),
    words(0, 'H'),
    ...events,
    words(0, 'i'),
    ...finish('end_turn'),
  ];

  it.each([
    ['the same message_start twice', [start(), ...around()]],
    ['a text_delta with no text', around(delta(0, { type: 'text_delta' }), words(0, null))],
    ['a citation of null', around(delta(0, { type: 'citations_delta', citation: null }))],
  ])('costs nothing: %s', (_, turn) => {
    const { events, state } = play([turn]);
    expect([collect(of(...events).pipe(text())).values, state.messages[1].content]).toEqual([
      ['H', 'i'],
      [textBlock('Hi')],
    ]);
  });

  it.each([
    ['citations that are no list', open(1, { ...textBlock(), citations: {} })],
    ['thinking that is a number', open(1, { type: 'thinking', thinking: 7 })],
    ['a thinking_delta that is a number', delta(0, { type: 'thinking_delta', thinking: 7 })],
    ['a delta of null', delta(0, null)],
  ])('is a protocol error, also for `accumulate`: %s', (_, event) => {
    expect(play([around(event)]).last.error).toMatchObject({
      kind: 'protocol',
      partial: { content: [textBlock('H')] },
    });
    expect(collect(of(...around(event)).pipe(accumulate())).error.kind).toBe('protocol');
  });
});

describe("an error of another client's, from a custom transport", () => {
  const sdkError = (status, headers, error) => Object.assign(new Error(`${status} failed`), { status, headers, error });
  const body = (type, details?) => ({ type: 'error', error: { type, message: 'Slow down', details } });
  const failingOnce = (thrown) => {
    const turns = [throwError(() => thrown), of(...done)];
    return () => defer(() => turns.shift());
  };

  it.each([
    ['Headers', new Headers({ 'retry-after-ms': '4' })],
    ['a plain object', { 'Retry-After-Ms': 4 }],
  ])('is retried after the wait that its headers ask for, as %s', (_, headers) =>
    marbles(({ expectObservable }) => {
      const event$ = stream(failingOnce(sdkError(429, headers, body('rate_limit_error'))), request);
      expectObservable(event$.pipe(outline('retry', 'done'))).toBe('r---(d|)', { r: 'retry 1', d: 'done end_turn' });
    }),
  );

  it('becomes a ClaudeError with the facts of its body', () => {
    const spent = body('rate_limit_error', { error_code: 'enforced_spend_limit_reached' });
    const { error } = collect(stream(failingOnce(sdkError(429, new Headers({ 'request-id': 'r' }), spent)), request));
    expect(error).toBeInstanceOf(ClaudeError);
    expect(error).toMatchObject({ kind: 'api', status: 429, message: 'Slow down', requestId: 'r', retryable: false });
  });

  it('keeps its own words when it has no body', () =>
    expect(collect(stream(failingOnce(sdkError(403)), request)).error).toMatchObject({
      status: 403,
      message: '403 failed',
    }));

  it.each([undefined, 1, '429'])('is thrown as it is with the status %p', (status) => {
    const thrown = sdkError(status);
    expect(collect(stream(failingOnce(thrown), request)).error).toBe(thrown);
  });
});

it('refuses two tools of one name before anything is sent', () => {
  const transport = scriptedTransport(done);
  const tools = [1, 2].map((result) => ({ name: 'twice', run: () => result }));
  const { error } = collect(converse(transport, request, { tools }));
  expect([error.kind, error.message, transport.requests]).toEqual(['config', expect.stringContaining('twice'), []]);
});
