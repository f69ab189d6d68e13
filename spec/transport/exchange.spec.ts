import { map, range, startWith, take } from 'rxjs';
import { ClaudeError, ofType } from '../../src/index.js';
import { transportOver } from '../../src/transport/exchange.js';
import { marbles, request } from '../support/marbles.js';

const parts = { h: { status: 200, headers: {} }, c: new TextEncoder().encode(': still here\n') };

it('allows five minutes of silence by default, counted from the last byte', () =>
  marbles(({ cold, expectObservable }) => {
    const transport = transportOver(() => cold('4m h 4m c 4m c', parts), {});
    const message = 'api.anthropic.com sent nothing for longer than the idle timeout (idleTimeoutMs: 300000)';
    const error = new ClaudeError('timeout', message, { retryable: true });
    expectObservable(transport(request).pipe(ofType('ping'))).toBe('17m 2ms #', {}, error);
  }));

it.each([0, Infinity])('waits on with an idle timeout of %d', (idleTimeoutMs) =>
  marbles(({ cold, expectObservable }) => {
    const transport = transportOver(() => cold('h', parts), { idleTimeoutMs });
    expectObservable(transport(request).pipe(ofType('ping')), '^ 600m !').toBe('');
  }),
);

describe.each(['text/event-stream', 'application/json'])('with a stream labelled %s', (label) => {
  const head = { status: 200, headers: { 'content-type': label } };
  const ping = new TextEncoder().encode('data: {"type":"ping"}\n\n');

  it('emits each event in the frame in which its last byte arrives, and lets go with the reader', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const parts = { h: head, a: ping.subarray(0, 9), z: ping.subarray(9), p: ping };
      const part$ = cold('h-a-z-p-a-z', parts);
      const reader = '    ^--------!';
      const expected = '  r---p-p';
      const events = { r: { type: 'response', status: 200, rateLimits: {} }, p: { type: 'ping' } };
      expectObservable(transportOver(() => part$, {})(request), reader).toBe(expected, events);
      expectSubscriptions(part$.subscriptions).toBe(reader);
    }));

  it('stops a synchronous body when the reader leaves', () => {
    const read = jest.fn(() => ping);
    const transport = transportOver(() => range(0, 100).pipe(map(read), startWith(head)), {});
    transport(request).pipe(ofType('ping'), take(2)).subscribe();
    expect(read).toHaveBeenCalledTimes(2);
  });
});
