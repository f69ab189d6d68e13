// What mending may lose, and when. The errors are synthetic, in the words that public reports quote.
import { build } from 'esbuild';
import { converse, finalText } from '../../src/index.js';
import { reply, toolCall } from '../../src/testing/index.js';
import { collect } from '../support/marbles.js';
import { fields, GAP, image, innocent, result, round, runChat, said, user } from '../support/mending.js';
import { refusing, strictApi, WORDINGS } from '../support/strict-api.js';
import { call, textBlock } from '../support/wire.js';

const document = (title, source = { type: 'text', media_type: 'text/plain', data: 'x'.repeat(9000) }) => ({
  type: 'document',
  title,
  source,
});
const exchange = (...blocks) => [user([...blocks, textBlock('Look')]), said(textBlock('Seen'))];
const holds = (request, words) => JSON.stringify(request.messages).includes(words);
const tokensIn = (request) => Math.ceil(JSON.stringify(request).length / 4);
const tooLong = (limit) => (request) =>
  tokensIn(request) > limit && { message: `prompt is too long: ${tokensIn(request)} tokens > ${limit} maximum` };
const firstRequests = (count, error) => () => count-- > 0 && error;

describe('an error that says nothing usable', () => {
  const messages = exchange(document('contract.pdf'));

  it.each([400, 422])('loses nothing if the same request then passes (%i)', (status) => {
    const api = strictApi([firstRequests(1, { status, message: 'Bad Request' })]);
    const { ends, mends } = runChat(api, ['a'], { messages });
    expect([ends, mends, api.requests.length]).toEqual([['end_turn'], [], 2]);
    expect(api.requests[1]).toEqual(api.requests[0]);
  });

  it.each(['The request took too long', 'Rate limit exceeded: too many tokens per minute'])(
    'is not taken for a history that is too long: %s',
    (message) => expect(runChat(strictApi([firstRequests(1, { message })]), ['a'], { messages }).mends).toEqual([]),
  );

  it('leads to a guess after the second time, whose event has the error and names the file', () => {
    const { events } = runChat(strictApi([firstRequests(2, { message: 'Bad Request' })]), ['a'], { messages });
    expect(events.find(({ type }) => type === 'mend')).toMatchObject({
      error: { kind: 'api', status: 400, message: 'Bad Request' },
      description:
        'Mended a history that the API refused ("Bad Request"): left out the document "contract.pdf" in turn 1',
    });
  });

  it('is mended without a loss when it is about an empty text', () => {
    const isEmpty = ({ text }) => text === '';
    const api = strictApi([refusing(isEmpty, () => ({ message: 'messages: text content blocks must be non-empty' }))]);
    const { state } = runChat(api, ['a'], { messages: exchange(document('a'), textBlock('')) });
    expect(state.messages.slice(0, 2)).toEqual(exchange(document('a')));
  });
});

describe('what the user asked in this run', () => {
  const contracts = [
    ['a text', 'The contract. '.repeat(999)],
    ['a document', [document('contract.pdf')]],
  ];
  const errors = [
    ['too long', tooLong(1000)],
    ['a 413', (request) => tokensIn(request) > 1000 && { status: 413 }],
    ['words alone', (request) => tokensIn(request) > 1000 && { message: 'No' }],
  ];

  describe.each(contracts)('in a turn of its own, as %s,', (_, contract) =>
    it.each(errors)('is never left out for %s', (_, rule) => {
      const api = strictApi([rule]);
      const messages = [user(contract), user('When does it end?')];
      const { values, error } = collect(converse(api, { ...fields, messages }).pipe(finalText()));
      expect([values, error.kind, api.requests.length]).toEqual([[], 'api', 1]);
    }),
  );

  it('stays when a later turn of the run is too long', () => {
    const api = strictApi([tooLong(4000)], reply(toolCall('t')));
    const { ends, state } = runChat(api, [[document('contract.pdf'), textBlock('When?')]], {
      returns: 'y'.repeat(9000),
    });
    expect([ends, state.messages[0].content[0]]).toEqual([['end_turn'], document('contract.pdf')]);
  });

  it('stays when the error of a later turn names it', () => {
    const api = strictApi(
      [({ messages }) => messages.length > 1 && { message: 'messages.0.content.0: bad' }],
      reply(toolCall('t')),
    );
    const { ends, state } = runChat(api, ['When?']);
    expect([ends, state.messages[0], api.requests.length]).toEqual([['error'], user('When?'), 2]);
  });

  it('ends the run after one request when the error names it', () => {
    const api = strictApi([refusing(({ title }) => title, WORDINGS['a leading path'])]);
    const { ends } = runChat(api, [[document('new.pdf')]], { messages: innocent });
    expect([ends, api.requests.length]).toEqual([['error'], 1]);
  });
});

describe('a history that is too long', () => {
  const rounds = Array.from({ length: 21 }, (_, at) => round(`r${at}`, `Result ${at}.`.padEnd(39_500, '.')));
  const messages = [user('Go'), ...rounds.flat(), said(textBlock('Done'))];
  const lost = ({ state }) => rounds.map((_, at) => at).filter((at) => !holds(state, `Result ${at}.`));

  it.each([
    [200_000, [0]],
    [180_000, [0, 1, 2]],
    [25_000, [...Array(19).keys()]],
  ])('loses only as many of its oldest results as a limit of %i calls for', (limit, expected) => {
    const api = strictApi([tooLong(limit)]);
    expect([lost(runChat(api, ['a'], { messages })), api.requests.length]).toEqual([expected, 2]);
  });

  it.each([
    { status: 413, message: 'Request Entity Too Large' },
    { message: 'Input is too long for requested model.' },
    { message: "This model's maximum context length is 200000 tokens." },
  ])('loses a little more with each try when the error gives no count: $message', (error) => {
    const api = strictApi([(request) => tokensIn(request) > 180_000 && error]);
    expect(lost(runChat(api, ['a'], { messages }))).toEqual([0, 1, 2]);
  });

  it('keeps an old result when leaving out a failed prompt is enough', () => {
    const earlier = [user('Go'), ...round('r', 'r'.repeat(25_000)), said(textBlock('Done'))];
    const { ends, state } = runChat(strictApi([tooLong(10_000)]), ['p'.repeat(45_000), 'small'], { messages: earlier });
    expect([ends, state.messages.slice(0, -1)]).toEqual([
      ['error', 'end_turn'],
      [...earlier, user('small')],
    ]);
  });

  it('does not take the characters of an image for tokens', () => {
    const prompt = [image('A'.repeat(4e6)), textBlock('a')];
    const withoutPrompt = (request) => ({ messages: request.messages.slice(0, -1) });
    const api = strictApi([(request) => tooLong(200_000)(withoutPrompt(request))]);
    expect(lost(runChat(api, [prompt], { messages }))).toEqual([0]);
  });

  it('keeps small old results when one large result has to go anyway', () => {
    const api = strictApi([tooLong(10_000)], reply(toolCall('t')));
    const { mends } = runChat(api, ['a'], { messages: innocent, returns: 'x'.repeat(1e6) });
    expect(mends).toEqual(['shortened the tool result from t in turn 7']);
  });
});

describe('a block that the error names', () => {
  /** Chats on after `turns`, which follow `innocent`, and expects one more request and no loss before them. */
  function mendOnce(turns, rule) {
    const api = strictApi([rule]);
    const { ends, mends, state } = runChat(api, ['a'], { messages: [...innocent, ...turns] });
    expect([ends, api.requests.length, state.messages.slice(0, 4)]).toEqual([['end_turn'], 2, innocent]);
    return { mends, turns: state.messages.slice(4, -2) };
  }
  const byPath = (type) => refusing((block) => block.type === type, WORDINGS['a leading path']);

  it.each([{ type: 'compaction', content: null }, { type: 'fallback' }, { type: 'of_the_future' }])(
    'is left out, also one of the type $type',
    (block) =>
      expect(mendOnce([user('Go'), said(block, textBlock('So'))], byPath(block.type)).turns).toEqual([
        user('Go'),
        said(textBlock('So')),
      ]),
  );

  it('takes its result along if it is a call', () => {
    const rule = refusing(({ id }) => id === 'bad', WORDINGS['a leading path']);
    const calls = [
      said(call('t', { id: 'bad' }), call('t', { id: 'ok' })),
      user([result('bad', '1'), result('ok', '2')]),
    ];
    expect(mendOnce([user('Go'), ...calls, said(textBlock('So'))], rule).turns.slice(1, 3)).toEqual(round('ok', '2'));
  });

  it.each([404, 400])('can be named by the id of a deleted file, with the status %i', (status) => {
    const [gone, kept] = ['file_011gone', 'file_011kept'].map((file_id) =>
      document(undefined, { type: 'file', file_id }),
    );
    const rule = (request) => holds(request, 'file_011gone') && { status, message: 'File `file_011gone` not found.' };
    expect(mendOnce(exchange(gone, kept), rule)).toEqual({
      mends: ['left out the document "file_011gone" in turn 5'],
      turns: exchange(textBlock(GAP), kept),
    });
  });

  it('can be the text of a turn whose content is a string', () => {
    const rule = (request) => holds(request, 'BAD') && { message: 'messages.4.content.0.text: invalid' };
    expect(mendOnce([user('BAD'), said(textBlock('So'))], rule).turns[0]).toEqual(user([textBlock(GAP)]));
  });

  it.each([
    ['twenty files, one at a time', 20, (id) => `File not found: ${id}`],
    ['a file in other words', 1, (id) => `File ${id} not found in this organization`],
    ['no file', 1, () => 'File not found'],
  ])('lets the conversation go on when a 404 names %s', (_, count, words) => {
    const files = Array.from({ length: count }, (_, at) =>
      document(undefined, { type: 'file', file_id: `file_${at}` }),
    );
    const rule = ({ messages }) => {
      const [id] = /file_\d+/.exec(JSON.stringify(messages)) ?? [];
      return id && { status: 404, message: words(id) };
    };
    const { ends, state } = runChat(strictApi([rule]), ['a'], { messages: [...innocent, ...exchange(...files)] });
    expect([ends, state.messages.slice(0, 4)]).toEqual([['end_turn'], innocent]);
  });

  it('can be named by the code of a compaction, whose summary stays as text', () => {
    const error = { message: 'Invalid', details: { error_code: 'compaction_signature_invalid' } };
    const summary = said({ type: 'compaction', content: 'The summary', signature: 'x' });
    expect(mendOnce([user('Go'), summary], (request) => holds(request, '"compaction"') && error).turns).toEqual([
      user('Go'),
      said(textBlock('The summary')),
    ]);
  });

  it('can be a result that has no call', () => {
    const error = {
      message: 'messages.9.content.9: unexpected `tool_use_id` found in `tool_result` blocks: toolu_lost.',
    };
    const turns = exchange(result('toolu_lost', 'Stray'));
    expect(mendOnce(turns, (request) => holds(request, 'toolu_lost') && error).turns).toEqual(exchange());
  });

  it('can be a whole turn', () => {
    const rule = ({ messages }) => messages[5].content.length === 0 && { message: 'messages.5: must not be empty' };
    expect(mendOnce([user('Go'), said(), user('On'), said(textBlock('So'))], rule).turns).toEqual([
      user('Go'),
      user('On'),
      said(textBlock('So')),
    ]);
  });

  it('does not stay lost when the path has led to the wrong block', () => {
    const messages = [user([textBlock('One')]), ...exchange(image('broken'))];
    const api = strictApi([(request) => holds(request, 'broken') && { message: 'messages.0.content.0: bad' }]);
    expect(runChat(api, ['a'], { messages }).mends).toEqual(['left out the image in turn 2']);
  });
});

it.each([
  ...[
    'Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing.',
    'You have reached your specified API usage limits. You will regain access on 2027-01-01.',
    'This organization has been disabled.',
    'Unexpected value(s) `x` for the `anthropic-beta` header.',
    'max_tokens: 1000000 > 64000, which is the maximum allowed number of output tokens',
    '`max_tokens` must be greater than `thinking.budget_tokens`.',
    "This model does not support effort level 'xhigh'.",
  ].map((message) => ({ message })),
  ...[
    'organization_on_hold',
    'parent_organization_required',
    'claude_code_version_too_old',
    'cmek_key_disabled',
    'inference_geo_required',
    'workspace_human_review_disabled',
    'user_profile_required',
    'request_body_encoding_invalid',
  ].map((error_code) => ({ message: error_code.toUpperCase(), details: { error_code } })),
])('sends one request for an error that is not about the history: $message', (error) => {
  const api = strictApi([() => error]);
  expect([runChat(api, ['a'], { messages: innocent }).ends, api.requests.length]).toEqual([['error'], 1]);
});

it.each([
  ['stream', false],
  ['converse', true],
])('is in the bundle of a page that uses %s: %s', async (name, expected) => {
  const stdin = { contents: `export { ${name} } from './src/index.ts'`, resolveDir: '.' };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', external: ['rxjs'], write: false });
  expect(outputFiles[0].text.includes('Left out')).toBe(expected);
});
