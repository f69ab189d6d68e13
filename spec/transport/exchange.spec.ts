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
