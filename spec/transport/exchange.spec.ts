import { map, range, startWith, Subject, take } from 'rxjs';
import { ClaudeError, ofType } from '../../src/index.js';
import { transportOver } from '../../src/transport/exchange.js';
import type { ResponsePart } from '../../src/transport/response.js';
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

  it('hands an event through at most seven subscribers', () => {
    const part$ = new Subject<ResponsePart>();
    const stacks = [];
    jest.replaceProperty(Error, 'stackTraceLimit', Infinity);
    const subscription = transportOver(() => part$, {})(request).subscribe(() => stacks.push(new Error().stack));
    part$.next(head);
    part$.next(ping);
    subscription.unsubscribe();
    jest.restoreAllMocks();
    const readerIncluded = stacks[1].match(/Subscriber\.next /g);
    expect(readerIncluded.length - 1).toBeLessThanOrEqual(7);
  });

  it('stops a synchronous body when the reader leaves', () => {
    const read = jest.fn(() => ping);
    const transport = transportOver(() => range(0, 100).pipe(map(read), startWith(head)), {});
    transport(request).pipe(ofType('ping'), take(2)).subscribe();
    expect(read).toHaveBeenCalledTimes(2);
  });
});
