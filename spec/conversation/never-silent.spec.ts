import { Observable, of, Subject, take, timer } from 'rxjs';
import { converse, text } from '../../src/index.js';
import { apiError, reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { collect, request } from '../support/marbles.js';
import { play, resultsIn, viaChat, viaConverse } from '../support/runs.js';

const times = (length, make) => Array.from({ length }, (_, at) => make(at));

it.each([
  ['at once', () => of('ok')],
  ['later', () => timer(5)],
])("goes on when a tool that ends %s throws in its Observable's teardown", (_, work) => {
  const run = () =>
    new Observable((subscriber) => {
      work().subscribe(subscriber);
      return () => {
        throw new Error('Teardown');
      };
    });
  const { last, requests } = play([reply(toolCall('a')), reply('Done')], { tools: [{ name: 'a', run }] });
  expect([last.reason, resultsIn(requests[1])]).toEqual(['end_turn', [expect.stringMatching(/^(ok|0)$/)]]);
});

it('runs 5,000 synchronous calls that waited in line behind a slow one', () => {
  const run = jest.fn(({ at }) => (at === 0 ? timer(5) : 'ok'));
  const transport = scriptedTransport(reply(...times(5000, (at) => toolCall('a', { at }, `t${at}`))), reply('Done'));
  const { values } = collect(converse(transport, request, { tools: [{ name: 'a', run }], concurrency: 1 }));
  expect([run.mock.calls.length, values.at(-1).reason]).toEqual([5000, 'end_turn']);
});

it('takes 1,000 turns in one tick', () => {
  const transport = scriptedTransport(...times(999, (at) => reply(toolCall('a', {}, `t${at}`))), reply('Done'));
  let last;
  const options = { tools: [{ name: 'a', run: () => 'ok' }], maxTurns: 1000 };
  converse(transport, request, options).subscribe((event) => (last = event));
  expect([transport.requests.length, last.reason]).toEqual([1000, 'end_turn']);
});

it('answers after 2,000 retries', () => {
  const transport = scriptedTransport(...times(2000, () => apiError(529)), reply('Done'));
  const { values, completed } = collect(converse(transport, request, { maxRetries: 2000 }));
  const retries = values.filter(({ type }) => type === 'retry');
  expect([retries.length, retries.at(-1).attempt, values.at(-1).reason, completed]).toEqual([
    2000,
    2000,
    'end_turn',
    true,
  ]);
});

it.each([
  ['converse', viaConverse],
  ['chat', (...given) => viaChat(...given, of('Hi'))],
])('makes no request when the reader of %s leaves at the first event', (_, via) => {
  const transport = scriptedTransport(reply('Never'));
  expect(collect(via(transport, {}).pipe(take(1))).values).toMatchObject([{ type: 'turn_start' }]);
  expect(transport.requests).toEqual([]);
});

it('hands on a text delta in the tick in which it arrives', () => {
  const body$ = new Subject();
  const pieces = [];
  converse(() => body$, request)
    .pipe(text())
    .subscribe((piece) => pieces.push(piece));
  for (const event of reply(['One', 'Two']).slice(0, 3)) body$.next(event);
  expect(pieces).toEqual(['One']);
});

it('goes on when a transport throws in its teardown', () => {
  const script = scriptedTransport(reply('Hi'));
  const transport = (body) =>
    new Observable((subscriber) => {
      timer(1).subscribe(() => script(body).subscribe((event) => subscriber.next(event)));
      return () => {
        throw new Error('Cannot close');
      };
    });
  const { values, completed } = collect(converse(transport, request));
  expect([values.at(-1).reason, completed]).toEqual(['end_turn', true]);
});
