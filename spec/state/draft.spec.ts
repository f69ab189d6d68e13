import { ofType, reduce, stream } from '../../src/index.js';
import { scriptedTransport } from '../../src/testing/index.js';
import { collect, deepFreeze, request } from '../support/marbles.js';
import { call, close, delta, finish, json, open, start, textBlock, words } from '../support/wire.js';

/** Folds frozen events both ways, in place and by copy, and demands that they agree. */
function fold(...events) {
  const frozen = deepFreeze(events.flat());
  const { values, error } = collect(stream(scriptedTransport(frozen), request).pipe(ofType('turn_end')));
  expect(error).toBeUndefined();
  expect(frozen.reduce((state, event) => deepFreeze(reduce(state, event)), undefined).reply).toEqual(values[0].message);
  return values[0];
}
const content = (...events) => fold(start(), ...events, finish('end_turn')).message.content;

it('appends text, thinking and citations, and assigns signatures', () => {
  const cite = (url) => delta(1, { type: 'citations_delta', citation: { url } });
  const sign = (signature) => delta(0, { type: 'signature_delta', signature });
  expect(
    content(
      [open(0, { type: 'thinking', thinking: 'H' }), delta(0, { type: 'thinking_delta', thinking: 'm' })],
      [sign('old'), sign('new'), close(0)],
      [open(1, { ...textBlock(), citations: [] }), cite('a'), words(1, 'x'), cite('b'), words(1, 'y'), close(1)],
    ),
  ).toEqual([
    { type: 'thinking', thinking: 'Hm', signature: 'new' },
    { type: 'text', text: 'xy', citations: [{ url: 'a' }, { url: 'b' }] },
  ]);
});

it.each(['tool_use', 'server_tool_use', 'mcp_tool_use'])('assembles the input of a %s', (type) =>
  expect(content(open(0, call('a', { type })), json(0, '{"q":'), json(0, '1}'), close(0))).toEqual([
    call('a', { type, input: { q: 1 } }),
  ]),
);

it.each([
  [{ n: 1 }, { n: 1 }],
  [undefined, {}],
  ['{"n":2}', {}],
])('with no fragments, turns the start input %j into %j', (given, input) =>
  expect(content(open(0, call('a', { input: given })), json(0, ''), close(0))).toEqual([call('a', { input })]),
);

it.each(['{"cut', '[1]', 'null'])('reports the input %s beside the message, and does not repair it', (text) =>
  expect(fold(start(), open(0, call('a')), json(0, text), finish('max_tokens'))).toMatchObject({
    message: { content: [call('a')] },
    invalidInputs: { toolu_a: text },
  }),
);

it('assigns a compaction, and passes unknown blocks and deltas through', () =>
  expect(
    content(
      open(0, { type: 'compaction', content: null }),
      delta(0, { type: 'compaction_delta', content: 'gist', encrypted_content: 'x' }),
      [close(0), open(1, { type: 'novel', size: 3 }), delta(1, { type: 'novel_delta' }), { type: 'novelty' }, close(1)],
    ),
  ).toEqual([
    { type: 'compaction', content: 'gist', encrypted_content: 'x' },
    { type: 'novel', size: 3 },
  ]));

it('keeps every block when indexes have gaps, interleave or come twice', () =>
  expect(
    content(
      [open(3, textBlock()), open(9e8, call('a')), words(3, 'one'), json(9e8, '{"n":1}'), close(3)],
      [open(3, textBlock()), words(3, 'two'), open(9e8, call('b')), close(3), close(3), close(9e8)],
    ),
  ).toEqual([textBlock('one'), call('a', { input: { n: 1 } }), textBlock('two'), call('b')]));

it('removes an incomplete block, and takes the model from a fallback', () => {
  const fallback = { type: 'fallback', from: { model: 'first' }, to: { model: 'second' } };
  const { message, invalidInputs } = fold(
    [
      start({ model: 'first' }),
      open(0, call('a')),
      open(1, textBlock()),
      json(0, '{"'),
      close(0, { incomplete: true }),
    ],
    [words(1, 'kept'), close(1), open(0, fallback), close(0), ...finish('end_turn')],
  );
  expect(message).toMatchObject({ model: 'second', content: [textBlock('kept'), fallback] });
  expect(invalidInputs).toBeUndefined();
});

it('overwrites usage, and lets no null erase what it knows', () => {
  const usage = { input_tokens: 9, output_tokens: 1, service_tier: 'standard' };
  const { message } = fold(
    start({ usage, container: { id: 'c' }, stop_sequence: null }),
    { type: 'message_delta', delta: { stop_reason: 'stop_sequence', stop_sequence: 'END', container: null } },
    {
      type: 'message_delta',
      delta: {},
      usage: { input_tokens: null, output_tokens: 7, novel: 2 },
      context_management: {},
    },
    { type: 'message_stop' },
  );
  expect(message).toEqual({
    role: 'assistant',
    content: [],
    container: { id: 'c' },
    stop_reason: 'stop_sequence',
    stop_sequence: 'END',
    context_management: {},
    usage: { ...usage, output_tokens: 7, novel: 2 },
  });
});

it('does not invent usage', () => expect(fold(start(), finish('end_turn')).message).not.toHaveProperty('usage'));
