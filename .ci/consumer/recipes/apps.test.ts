import { converse, stream, type State, type Transport } from 'claude-rx';
import { outline, reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { applyMiddleware, legacy_createStore, type AnyAction } from 'redux';
import { createEpicMiddleware } from 'redux-observable';
import { concat, lastValueFrom, NEVER, Subject } from 'rxjs';
import { TestScheduler } from 'rxjs/testing';
import { expect, it } from 'vitest';
import { epic, reducer } from './epic.js';
import { firstLine } from './first-line.js';
import { all, request } from './support.js';
import { approveFrom } from './view-approval.js';
import { viewsOf } from './views.js';

const endless = (...pieces: string[]) => concat(reply(pieces, { cut: true }), NEVER);

it('shows a late view the whole run and its failure, from one request', async () => {
  const transport = scriptedTransport(reply(['One', 'Two'], { cut: true }));
  const { text$, state$ } = viewsOf(converse(transport, request), NEVER);
  expect((await lastValueFrom(state$)).error?.kind).toBe('truncated');
  expect(await all(text$)).toEqual(['One', 'Two']);
  expect(transport.requests).toHaveLength(1);
});

it('keeps a shared run going until it is closed', () => {
  const transport = scriptedTransport(endless('One'));
  const closed$ = new Subject<void>();
  viewsOf(converse(transport, request), closed$).text$.subscribe().unsubscribe();
  expect(transport.subscriptions[0].unsubscribedFrame).toBe(Infinity);
  closed$.next();
  expect(transport.subscriptions[0].unsubscribedFrame).not.toBe(Infinity);
});

it('gives each waiting call its own answer', () =>
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(({ hot, expectObservable }) => {
    const transport = scriptedTransport(reply(toolCall('pay', {}, 'a'), toolCall('pay', {}, 'b')), reply('Paid one'));
    const answer$ = hot('-b-a', { a: { id: 'a', allowed: true }, b: { id: 'b', allowed: false } });
    const options = { tools: [{ name: 'pay', needsApproval: true, run: () => 'Paid' }], approve: approveFrom(answer$) };
    const label$ = converse(transport, request, options).pipe(outline('tool_start', { ids: true }));
    expectObservable(label$).toBe('---(a|)', { a: 'tool_start pay a' });
  }));

it('runs a chat from actions, and stops it', () => {
  const transport = scriptedTransport(reply('Hello'), endless('Once'));
  const middleware = createEpicMiddleware<AnyAction, AnyAction, State, Transport>({ dependencies: transport });
  const store = legacy_createStore(reducer, applyMiddleware(middleware));
  middleware.run(epic);
  store.dispatch({ type: 'prompt', text: 'Hi' });
  store.dispatch({ type: 'prompt', text: 'A story' });
  expect(store.getState().reply?.content).toEqual([{ type: 'text', text: 'Once' }]);
  store.dispatch({ type: 'stop' });
  expect(store.getState()).toMatchObject({ busy: false, reason: 'stopped', messages: { length: 4 } });
});

it('closes the request on leaving a for-await loop', async () => {
  const transport = scriptedTransport(endless('One', ' line\nTwo'));
  expect(await firstLine(stream(transport, request))).toBe('One line');
  expect(transport.subscriptions[0].unsubscribedFrame).not.toBe(Infinity);
});
