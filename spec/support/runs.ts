import { EMPTY } from 'rxjs';
import { validateBody } from '../../src/harness/validate.js';
import { chat, converse, errorsAsEvents, initialState, reduce } from '../../src/index.js';
import { scriptedTransport } from '../../src/testing/index.js';
import { collect, deepFreeze, request } from './marbles.js';

export const fold = (events, seed = initialState) => events.reduce((state, event) => reduce(state, event), seed);

/** A state as it comes back from storage. */
export const stored = (state) => deepFreeze(JSON.parse(JSON.stringify(state)));

export const viaConverse = (transport, options) => converse(transport, request, options).pipe(errorsAsEvents());
export const viaChat = (transport, options, prompt$ = EMPTY) => prompt$.pipe(chat(transport, request, options));

/** One run in virtual time. Every tool answers with its call's id, and every request must be one that the API takes. */
export function play(turns, options = {}, via = viaConverse) {
  const ran = [];
  const input = { type: 'object', properties: { n: { type: 'number' } } };
  const tools = ['a', 'b', 'c'].map((name) => ({ name, input, run: (_, { id }) => (ran.push(name), id) }));
  const transport = scriptedTransport(...turns);
  const { values: events, error, completed } = collect(via(transport, { tools, ...options }));
  const { requests } = transport;
  expect([requests.map(validateBody).filter(Boolean), error, completed]).toEqual([[], undefined, true]);
  const state = stored(fold(events, options.resume));
  return { events, ran, requests, state, last: events.at(-1) };
}

/** What the last turn of a history tells the model of each call. */
export const resultsIn = ({ messages }) => messages.at(-1).content.map(({ content }) => content);
