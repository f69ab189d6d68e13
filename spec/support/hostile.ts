import fc from 'fast-check';
import { reply, thinking, toolCall } from '../../src/testing/index.js';
import { call, start, textBlock } from './wire.js';

const citation = {
  type: 'web_search_result_location',
  title: 'A page',
  url: 'https://example.test',
  document_index: 0,
};
const usage = {
  input_tokens: 7,
  output_tokens: 2,
  cache_read_input_tokens: 1,
  server_tool_use: { web_search_requests: 1 },
  iterations: [{ type: 'compaction', input_tokens: 3 }],
};
const ending = (stop_reason) => ({
  type: 'message_delta',
  delta: { stop_reason, stop_details: { explanation: 'Because' }, container: { id: 'c' } },
  usage,
});
const withEnding = (events, reason) => events.toSpliced(-2, 1, ending(reason));

/** Synthetic replies that between them have every field that is read. */
export const REPLIES = [
  withEnding(reply(thinking('Hm'), 'Let me see', toolCall('t', { n: 1 })), 'tool_use'),
  withEnding(
    reply(
      { block: { type: 'compaction', content: null }, deltas: [{ type: 'compaction_delta', content: 'Gist' }] },
      { block: { type: 'fallback', to: { model: 'other' } } },
      { block: call('search', { type: 'server_tool_use', caller: { tool_id: 'x' } }) },
      { block: { type: 'web_search_tool_result', tool_use_id: 'toolu_search', content: [] } },
      { block: { ...textBlock('So'), citations: [citation] }, deltas: [{ type: 'citations_delta', citation }] },
    ),
    'end_turn',
  ),
  withEnding(reply('Half'), 'refusal'),
  [
    start({
      content: [textBlock('Whole'), call('t', { input: { n: 1 }, toolset_name: 's' })],
      stop_reason: 'tool_use',
      usage,
    }),
    { type: 'message_stop' },
  ],
  [
    ...reply('Cut').slice(0, 3),
    { type: 'error', error: { type: 'overloaded_error', message: 'Busy', details: { paths: ['a'] } } },
  ],
];

const NAMES = ['__proto__', 'constructor', 'toString', 'length'];
const TYPES =
  'text thinking tool_use tool_result text_delta input_json_delta compaction_delta message_start turn_end done';
const VALUES = [
  ...'null 0 -1 7 1.5 1e999 true "" "x" [] [null] [7] {} {"toString":1,"valueOf":1} {"length":3}'.split(' '),
  '{"__proto__":{"polluted":true}}',
  '['.repeat(8000) + ']'.repeat(8000),
  ...[...NAMES, ...TYPES.split(' ')].map((name) => `"${name}"`),
];

function pathsIn(value, path = []) {
  if (typeof value !== 'object' || !value) return [];
  return Object.keys(value).flatMap((key) => [[...path, key], ...pathsIn(value[key], [...path, key])]);
}

/** The JSON of each of `events` after a few fields were replaced, removed or added. */
export function mutated(events) {
  const fields = pathsIn(events).filter((path) => path.length > 1);
  const mutation = fc.tuple(
    fc.noBias(fc.constantFrom(...fields)),
    fc.option(fc.noBias(fc.constantFrom(...VALUES.keys())), { nil: undefined, freq: 10 }),
    fc.oneof({ arbitrary: fc.constant(undefined), weight: 6 }, { arbitrary: fc.constantFrom(...NAMES), weight: 1 }),
  );
  return fc.array(mutation, { minLength: 1, maxLength: 2 }).map((mutations) => {
    const copy = JSON.parse(JSON.stringify(events));
    for (const [path, value, name = path.at(-1)] of mutations) {
      const holder = path.slice(0, -1).reduce((inner, key) => inner?.[key], copy);
      if (typeof holder !== 'object' || (Array.isArray(holder) && name === 'length')) continue;
      const marker = value === undefined ? undefined : `<${value}>`;
      Object.defineProperty(holder, name, { value: marker, enumerable: true, configurable: true });
    }
    return copy.map((event) => JSON.stringify(event).replace(/"<(\d+)>"/g, (_, at) => VALUES[at]));
  });
}

/** A `fetch` that answers each request with the next of `bodies`, and then repeats the last. */
export function answering(...bodies) {
  const headers = { 'content-type': 'text/event-stream' };
  return async () => {
    const lines = bodies.length > 1 ? bodies.shift() : bodies[0];
    return new Response(lines.map((line) => `data: ${line}\n\n`).join(''), { headers });
  };
}

/** More runs, for a search by hand: `RUNS=20000 npx jest hostile`. */
export const SEEDED = { seed: 10, numRuns: Number(process.env.RUNS ?? 250) };
