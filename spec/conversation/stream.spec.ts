import fc from 'fast-check';
import { concat, NEVER, of, throwError } from 'rxjs';
import { ClaudeError, ofType, stream, text } from '../../src/index.js';
import {
  apiError,
  outline,
  playRecording,
  reply,
  scriptedTransport,
  thinking,
  toolCall,
} from '../../src/testing/index.js';
import { readResponse } from '../../src/transport/reply.js';
import { collect, marbles, request } from '../support/marbles.js';
import { call, close, finish, json, open, sse, start, textBlock, words } from '../support/wire.js';

const run = (turns, options = {}) => collect(stream(scriptedTransport(...turns), request, options));
const once = (events) => run([events], { maxRetries: 0 });
const noJitter = { random: () => 0 };

describe('one reply', () => {
  it('passes each event on as it comes, between turn_start and done', () =>
    marbles(({ cold, expectObservable }) => {
      const [a, b, c, d, e, f] = reply('Hi');
      const p = { type: 'novelty' };
      const transport = scriptedTransport(cold('-ab-c-p-de-f----|', { a, b, c, p, d, e, f }));
      const expected = '                        sab-c-p-de-(fg)-(z|)';
      const s = { type: 'turn_start', turn: 1, messages: request.messages };
      const g = { type: 'turn_end', turn: 1, message: expect.objectContaining({ content: [textBlock('Hi')] }) };
      const z = { type: 'done', reason: 'end_turn', usage: { input_tokens: 10, output_tokens: 5 } };
      expectObservable(stream(transport, request)).toBe(expected, { s, a, b, c, p, d, e, f, g, z });
    }));

  it('sends nothing before a subscription, and once for each', () => {
    const transport = scriptedTransport(reply('One'), reply('Two'));
    const text$ = stream(transport, request).pipe(text());
    expect(transport.requests).toEqual([]);
    expect([collect(text$).values, collect(text$).values]).toEqual([['One'], ['Two']]);
  });

  it('ignores what follows message_stop, failures included', () => {
    const late$ = concat(
      of([...reply('Hi'), words(0, 'late')]),
      throwError(() => apiError(500)),
    );
    expect(collect(stream(scriptedTransport(late$), request).pipe(text()))).toEqual({
      values: ['Hi'],
      completed: true,
    });
  });

  it("does not take a server's done for its own", () =>
    expect(once([start(), { type: 'done' }, { type: 'turn_end' }]).values.map(({ type }) => type)).toEqual([
      'turn_start',
      'message_start',
    ]));

  it('gives the text of start events too, no replayed text, and no half character', () => {
    const events = [
      [start({ content: [textBlock('a')] }), open(1, textBlock('b')), { ...words(1, 'seen'), replayed: true }],
      [words(1, 'c\ud83d'), words(1, '\ude00'), close(1), ...finish('end_turn')],
    ];
    expect(collect(stream(scriptedTransport(events.flat()), request).pipe(text())).values).toEqual([
      'a',
      'b',
      'c',
      '😀',
    ]);
  });
});

describe('the end of a reply', () => {
  it('needs no message_stop after a stop reason and a clean end', () =>
    expect(once(reply('Hi').slice(0, -1)).values.at(-1)).toMatchObject({ type: 'done', reason: 'end_turn' }));

  it.each([
    ['before a stop reason', reply('Hi').slice(0, -2)],
    ['with a stop reason and an open block', [start(), open(0, textBlock('Hi')), finish('end_turn')[0]]],
    ['with message_stop in mid-block', [start(), open(0, textBlock('Hi')), { type: 'message_stop' }]],
  ])('is a truncation %s', (_, events) =>
    expect(once([{ type: 'response', requestId: 'req_9' }, ...events]).error).toMatchObject({
      kind: 'truncated',
      requestId: 'req_9',
      partial: { content: [textBlock('Hi')] },
    }),
  );

  it('is the whole message or an error, wherever the bytes are cut', () => {
    const body = new TextEncoder().encode(sse(reply(thinking('hm'), ['é', '😀'], toolCall('a', { q: 'ü' }))));
    const head = { status: 200, headers: { 'content-type': 'text/event-stream' } };
    const cutAt = (length) => {
      const transport = () => of(head, body.slice(0, length)).pipe(readResponse({}, String));
      return collect(stream(transport, request, { maxRetries: 0 }).pipe(ofType('turn_end')));
    };
    const whole = cutAt(body.length);
    expect(whole.values[0].message.content).toHaveLength(3);
    fc.assert(
      fc.property(fc.nat(body.length), (length) => {
        const { values, error } = cutAt(length);
        expect(error ? [error.kind, values] : values).toEqual(error ? ['truncated', []] : whole.values);
      }),
      { seed: 4, numRuns: 1000 },
    );
  });

  it.each([
    ['a second message_start', [start({ id: 'a' }), start({ id: 'b' })]],
    ['a message_start after a block', [start(), open(0, textBlock()), start()]],
    ['a block before message_start', [open(0, textBlock())]],
    ['a delta for no block', [start(), words(0, 'x')]],
    ['a delta whose text is a number', [start(), open(0, textBlock()), words(0, 7)]],
    ['a start with no block', [start(), open(0, null)]],
    ['a call with no id', [start(), open(0, call('a', { id: undefined }))]],
    ['message_stop alone', [{ type: 'message_stop' }]],
  ])('is a protocol error on %s', (_, events) => expect(run([events]).error).toMatchObject({ kind: 'protocol' }));

  const nested = (depth) => `${'{"a":'.repeat(depth)}"[[["${'}'.repeat(depth)}`;
  it.each([
    ['fragments', (depth) => [open(0, call('a')), json(0, nested(depth)), close(0)]],
    ['fragments never closed', (depth) => [open(0, call('a')), json(0, nested(depth))]],
    ['a start event', (depth) => [open(0, call('a', { input: JSON.parse(nested(depth)) }))]],
  ])('limits the nesting of input in %s', (_, blocks) => {
    const errorAt = (depth) => once([start(), ...blocks(depth), ...finish('tool_use')]).error;
    expect(errorAt(128)).toBeUndefined();
    for (const depth of [129, 100_000]) expect(errorAt(depth).message).toContain('maxInputDepth: 128');
  });
});

describe('retries', () => {
  it('announces each wait, backs off, and gives up after two', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const transport = scriptedTransport(...[500, 529, 503].map((status) => cold('-#', {}, apiError(status))));
      const retry$ = stream(transport, request, noJitter).pipe(outline('retry'));
      expectObservable(retry$).toBe('-a 500ms b 1000ms #', { a: 'retry 1', b: 'retry 2' }, apiError(503));
      expectSubscriptions(transport.subscriptions).toBe(['^!', '501ms ^!', '1502ms ^!']);
    }));

  it.each([
    [{ random: () => 1 }, apiError(500), 375],
    [{}, apiError(429, { retryAfterMs: 7000 }), 7000],
  ])('with %j after %s waits %i ms', (options, error, delayMs) =>
    expect(run([error, reply('Hi')], options).values[1]).toEqual({
      type: 'retry',
      attempt: 1,
      delayMs,
      error: error.toJSON(),
    }),
  );

  const overloaded = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
  it.each([
    ...[408, 409, 429, 500, 529].map((status) => [status, apiError(status)]),
    ['an error event', [start(), open(0, textBlock()), overloaded]],
    ['a cut', [start()]],
  ])('retries %s', (_, failure) => expect(run([failure, reply('Hi')]).completed).toBe(true));

  const recorded = (status, headers, error = {}) =>
    playRecording({
      status,
      headers,
      chunks: [{ delay_ms: 0, data: JSON.stringify({ error: { message: 'No', ...error } }) }],
    });
  it.each([
    ['a 400', apiError(400), 'invalid_request_error'],
    ['x-should-retry: false', recorded(500, { 'x-should-retry': 'false' }), 'No'],
    ['a spend limit', recorded(429, {}, { details: { error_code: 'enforced_spend_limit_reached' } }), 'No'],
    ['a wait of three days', recorded(429, { 'retry-after': '259200' }), '259200 s is over the limit'],
    ['a wait until a far date', recorded(429, { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }), 'maxRetryDelayMs'],
    ['an error event after a delta', [...reply('Hi').slice(0, 3), overloaded], 'Overloaded'],
    ['a cut after text in a start event', [start(), open(0, textBlock('Hi'))], 'cut off'],
    [
      'an invalid request in an event',
      [{ type: 'error', error: { type: 'invalid_request_error', message: 'Bad' } }],
      'Bad',
    ],
  ])('does not retry %s', (_, failure, message) => {
    const { error } = run([failure, reply('Hi')]);
    expect(error).toBeInstanceOf(ClaudeError);
    expect(error.message).toContain(message);
  });

  it('retries a 400 that says x-should-retry', () =>
    expect(run([recorded(400, { 'x-should-retry': 'true' }), reply('Hi')]).completed).toBe(true));

  it('sends nothing more once the reader leaves during a wait', () =>
    marbles(({ expectObservable, expectSubscriptions }) => {
      const transport = scriptedTransport(apiError(500), NEVER);
      expectObservable(stream(transport, request).pipe(outline('retry')), '^--!').toBe('a', { a: 'retry 1' });
      expectSubscriptions(transport.subscriptions).toBe('(^!)');
    }));
});

it.each([undefined, -1])('refuses two calls with one id, whose results would be mixed up (events up to %s)', (end) => {
  const events = reply(toolCall('t', { n: 1 }), toolCall('t', { n: 2 })).slice(0, end);
  expect(collect(stream(scriptedTransport(events), request)).error).toMatchObject({ kind: 'protocol' });
});
