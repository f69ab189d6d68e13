import assert from 'node:assert/strict';
import { TestScheduler } from 'rxjs/testing';
import { stream, text } from '../../src/index.js';
import { apiError, playRecording, reply, scriptedTransport } from '../../src/testing/index.js';
import { collect, marbles, request } from '../support/marbles.js';
import { sse } from '../support/wire.js';

it('plays a recording with its gaps in virtual time', () =>
  marbles(({ expectObservable }) => {
    const body = sse(reply(['One', 'Two']));
    const cut = body.indexOf('Two');
    const chunks = [
      { delay_ms: 900, data: body.slice(0, cut) },
      { delay_ms: 40, data: body.slice(cut) },
    ];
    const transport = scriptedTransport(
      playRecording({ status: 200, headers: { 'Content-Type': 'text/event-stream' }, chunks }),
    );
    expectObservable(stream(transport, request).pipe(text())).toBe('900ms a 39ms (b|)', { a: 'One', b: 'Two' });
  }));

it('builds the error that a real response would give', () =>
  expect(apiError(429, { message: 'Slow down', retryAfterMs: 5 }).toJSON()).toEqual({
    kind: 'api',
    status: 429,
    type: 'rate_limit_error',
    message: 'Slow down',
    requestId: 'req_test',
    retryable: true,
    retryAfterMs: 5,
  }));

it('says when the script has run out', () =>
  expect(collect(stream(scriptedTransport(), request)).error.message).toBe('The script has no turn for request 1'));

it('logs subscriptions that a strict comparison accepts', () => {
  const compare = jest.fn(assert.deepEqual);
  new TestScheduler(compare).run(({ cold, expectSubscriptions }) => {
    const transport = scriptedTransport(cold('--a|', { a: reply('Hi') }));
    stream(transport, request).subscribe();
    expectSubscriptions(transport.subscriptions).toBe('^--!');
  });
  expect(compare).toHaveReturnedTimes(1);
});
