import { BehaviorSubject, EMPTY, lastValueFrom, of, throwError, toArray } from 'rxjs';
import { ClaudeError, createTransport, errorsAsEvents, stream } from '../../src/node.js';
import { reply } from '../../src/testing/index.js';
import { transportOver } from '../../src/transport/exchange.js';
import { marbles, request } from '../support/marbles.js';
import { failing, serve } from '../support/server.js';

const token = 'dummy-token-0123456789';

async function ask(turns, authToken) {
  const server = await serve(turns);
  const event$ = stream(createTransport({ baseUrl: server.url, authToken }), request, { maxRetryDelayMs: 1 });
  const events = await lastValueFrom(event$.pipe(errorsAsEvents(), toArray()));
  return { events, sent: server.requests.map(({ headers }) => headers.authorization) };
}

it.each([
  ['a value', (value) => value],
  ['a Promise', async (value) => value],
  ['an Observable that stays open', (value) => new BehaviorSubject(value)],
])('asks again for each attempt, and takes %s', async (_, wrap) => {
  let count = 0;
  const { sent } = await ask([failing(529, {}), reply('Hi')], () => wrap(` t${++count}\n`));
  expect(sent).toEqual(['Bearer t1', 'Bearer t2']);
});

it.each([
  ['a body', failing(401, { message: `Bad ${token}`, type: token })],
  ['an event', [{ type: 'error', error: { type: 'authentication_error', message: `Bad ${token}` } }]],
])('blanks the token when %s quotes it', async (_, turn) => {
  const { events } = await ask([turn], async () => token);
  expect(events.at(-1).error.message).toBe('Bad [redacted]');
  expect(JSON.stringify(events)).not.toContain(token);
});

it.each([
  ['throws', () => JSON.parse(''), 'authToken failed: Unexpected end of JSON input'],
  ['rejects', () => Promise.reject(new Error('Sign in again')), 'authToken failed: Sign in again'],
  ['fails without a word', () => throwError(() => null), 'authToken failed: no explanation'],
  ['ends with no value', () => EMPTY, 'authToken failed: it gave no token'],
  ['gives blanks', () => ' ', 'authToken failed: it gave no token'],
  ['gives an object', () => ({ token }), 'authToken failed: it gave no token'],
  ['gives two lines', () => `${token}\n${token}`, 'header has a line break'],
])('sends nothing, and says why, when the function %s', async (_, authToken, words) => {
  const { events, sent } = await ask([reply('Hi')], authToken);
  expect(events.at(-1).error).toEqual({ kind: 'config', message: expect.stringContaining(words), retryable: false });
  expect(JSON.stringify(events)).not.toContain(token);
  expect(sent).toEqual([]);
});

it('asks only on subscription', () => {
  const authToken = jest.fn(() => token);
  const event$ = transportOver(() => of(), { authToken })(request);
  expect(authToken).not.toHaveBeenCalled();
  event$.subscribe();
  expect(authToken).toHaveBeenCalledTimes(1);
});

it('stops waiting for a token when the reader leaves, or at the idle timeout', () =>
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const token$ = cold('-');
    const event$ = transportOver(() => of(), { authToken: () => token$, idleTimeoutMs: 5 })(request);
    const message = 'authToken sent nothing for longer than the idle timeout (idleTimeoutMs: 5)';
    expectObservable(event$, '^-!').toBe('');
    expectObservable(event$).toBe('-----#', {}, new ClaudeError('timeout', message, { retryable: true }));
    expectSubscriptions(token$.subscriptions).toBe(['^-!', '^----!']);
  }));
