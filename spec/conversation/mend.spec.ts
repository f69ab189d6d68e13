import { converse, errorsAsEvents, stream } from '../../src/index.js';
import { apiError, outline, reply, scriptedTransport, thinking, toolCall } from '../../src/testing/index.js';
import { collect, marbles } from '../support/marbles.js';
import { fields, GAP, image, innocent, result, round, runChat, said, signed, user } from '../support/mending.js';
import { fold, stored } from '../support/runs.js';
import { blocksIn, refusing, strictApi, WORDINGS } from '../support/strict-api.js';
import { call, start, textBlock } from '../support/wire.js';

const isBroken = ({ source }) => source?.data.includes('broken');
const contains = (words) => (request) => JSON.stringify(request.messages).includes(words);
const overflow = (wording) => (request) =>
  JSON.stringify(request).length > 20_000 && wording(['messages.77.content.0']);

describe.each(Object.entries(WORDINGS))('refused with %s', (_, wording) => {
  const asking = reply(toolCall('t'));

  it("leaves out a tool's broken image and nothing else, once", () => {
    const api = strictApi([refusing(isBroken, wording)], asking);
    const returns = [textBlock('A chart'), image('broken')];
    const { state, ends, mends, runs } = runChat(api, ['a', 'b'], { messages: innocent, returns });
    expect([ends, mends, runs]).toEqual([['end_turn', 'end_turn'], ['left out the image from t in turn 7'], 1]);
    expect(state.messages.slice(0, 4)).toEqual(innocent);
    expect(state.messages[6]).toEqual(user([result('toolu_t', [textBlock('A chart'), textBlock(GAP)])]));
  });

  it('corrects the type of a JPEG that is labelled as a PNG, and keeps it', () => {
    const mislabelled = ({ source }) => source?.data.startsWith('/9j/') && source.media_type !== 'image/jpeg';
    const api = strictApi([refusing(mislabelled, wording)], asking);
    const { state, mends } = runChat(api, ['a'], { messages: innocent, returns: [image('/9j/4AAQ')] });
    expect([mends, state.messages[6].content[0].content]).toEqual([
      ['corrected the image from t in turn 7'],
      [image('/9j/4AAQ', 'jpeg')],
    ]);
  });

  it.each([
    ['a string', 'Start '.padEnd(1e6, 'x')],
    ['blocks', [textBlock('Start '), textBlock('x'.repeat(1e6))]],
  ])('keeps the start of a result of %s that overflows the context', (_, returns) => {
    const { state, mends, runs } = runChat(strictApi([overflow(wording)], asking), ['a'], {
      messages: innocent,
      returns,
    });
    expect([mends, runs, state.messages.slice(0, 4)]).toEqual([
      ['shortened the tool result from t in turn 7'],
      1,
      innocent,
    ]);
    expect(JSON.stringify(state.messages[6])).toMatch(/Start .*xxx.*Left out/);
  });

  it('leaves out an old picture that breaks a limit, with the signatures after it', () => {
    const messages = [user('One'), said(signed('a'), textBlock('1')), ...innocent];
    const voided = (request) =>
      !contains('iVBORfine')(request) && contains('good')(request) && wording(['messages.3.content.0']);
    const api = strictApi([refusing(({ source }) => source?.data === 'iVBORfine', wording), voided]);
    const { state, mends } = runChat(api, [[image('iVBORnew'), textBlock('And this')]], { messages });
    expect(mends).toEqual(['left out the image in turn 3, left out the thinking in turn 4']);
    expect(['"a"', 'Look', 'An old result', 'iVBORnew'].filter((kept) => !contains(kept)(state))).toEqual([]);
  });

  it('leaves out thinking that is bound to another conversation', () => {
    const api = strictApi([refusing(({ type }) => type.endsWith('thinking'), wording)]);
    const messages = [...innocent, user('More'), said({ type: 'redacted_thinking', data: 'x' }, textBlock('So'))];
    const { state, mends } = runChat(api, ['a'], { messages });
    expect([mends, state.messages[0], state.messages[2]]).toEqual([
      ['left out the thinking in turn 2, left out the redacted thinking in turn 6'],
      innocent[0],
      innocent[2],
    ]);
  });

  it("takes over another provider's history, whose calls share one id", () => {
    const foreign = ({ id, signature }) => signature || /[^\w-]/.test(id ?? '');
    const messages = [user('Go'), ...round('functions.t:0', 'One', signed('x')), ...round('functions.t:0', 'Two')];
    const { state, ends } = runChat(strictApi([refusing(foreign, wording)]), ['a'], { messages });
    const contents = blocksIn(state).flatMap(({ block }) => block.content ?? []);
    expect([ends, contents]).toEqual([['end_turn'], ['One', 'Two']]);
  });

  it('shortens a tool name of 201 characters', () => {
    const api = strictApi(
      [refusing(({ name }) => name?.length > 200, wording)],
      reply(toolCall('n'.repeat(201), {}, 'id')),
    );
    const { ends, mends } = runChat(api, ['a'], { messages: innocent });
    expect([ends, mends]).toEqual([['end_turn'], [expect.stringMatching(/^corrected the tool use "n+…" in turn 6$/)]]);
  });

  it("leaves out a server tool's work that this server cannot read", () => {
    const found = { type: 'web_search_tool_result', tool_use_id: 's', content: [] };
    const work = said(call('s', { type: 'server_tool_use', id: 's' }), found, { ...textBlock('So'), citations: [{}] });
    const api = strictApi([refusing(({ type, citations }) => type === found.type || citations, wording)]);
    const { state } = runChat(api, ['a'], { messages: [...innocent, user('Search'), work] });
    expect(state.messages.slice(0, 6)).toEqual([...innocent, user('Search'), said(textBlock('So'))]);
  });

  it('reports a prompt that is too long, and leaves it out for the next one with its first words quoted', () => {
    const { ends, mends, state } = runChat(strictApi([overflow(wording)]), ['A\nB'.padEnd(30_000, '.'), 'b'], {
      messages: innocent,
    });
    expect([ends, mends]).toEqual([
      ['error', 'end_turn'],
      [expect.stringMatching(/^left out the text "A\\nB\.{57}…" in turn 5$/)],
    ]);
    expect(state.messages.slice(0, -1)).toEqual([...innocent, user('b')]);
  });

  it('keeps the words of a prompt whose picture was refused', () => {
    const { ends, state } = runChat(strictApi([refusing(isBroken, wording)]), [
      [image('broken'), textBlock('What?')],
      'b',
    ]);
    expect([ends, state.messages[0]]).toEqual([['error', 'end_turn'], user([textBlock(GAP), textBlock('What?')])]);
  });

  it('mends several faults at once', () => {
    const rules = [overflow(wording), refusing((block) => isBroken(block) || block.signature, wording)];
    const messages = [...innocent, user('Go'), ...round('x', [image('broken')]), ...round('y', 'y'.repeat(1e5))];
    const { ends, mends } = runChat(strictApi(rules), ['a'], { messages });
    expect([ends, mends.length]).toEqual([['end_turn'], 1]);
  });

  it('gets past 30 broken pictures within 12 more requests', () => {
    const messages = Array.from({ length: 30 }, (_, at) => [
      user([image(`broken${at}`)]),
      said(textBlock('Ok')),
    ]).flat();
    const api = strictApi([refusing(isBroken, wording)]);
    expect(runChat(api, ['a'], { messages }).ends).toEqual(['end_turn']);
    expect(api.requests.length).toBeLessThanOrEqual(13);
  });

  it('leaves everything as it was when no copy is accepted', () => {
    const refuses = (request) => contains('precious')(request) || request.messages.length > 5;
    const api = () => strictApi([(request) => refuses(request) && wording(['messages.6.content.0'])], asking);
    const options = { messages: innocent, returns: [textBlock('precious'.repeat(999)), image('/9j/')] };
    const [on, off] = [runChat(api(), ['a'], options), runChat(api(), ['a'], { ...options, mend: false })];
    expect([on.ends, on.events, contains('precious')(on.state)]).toEqual([['error'], off.events, true]);
  });
});

describe('a path', () => {
  it('costs only the picture that it names, also when `prepare` moves it', () => {
    const api = strictApi([refusing(isBroken, WORDINGS['a leading path'])], reply(toolCall('t')));
    const prepare = (request) => ({ ...request, messages: request.messages.slice(4) });
    const { state } = runChat(api, ['a'], { messages: innocent, returns: [image('fine'), image('broken')], prepare });
    expect([api.requests.length, state.messages[6].content[0].content]).toEqual([3, [image('fine'), textBlock(GAP)]]);
  });

  it('that a guess brought about does not lead the search astray', () => {
    const needsThinking = (request) =>
      !contains('good')(request) && { message: 'messages.1.content.0.type: Expected thinking' };
    const api = strictApi([needsThinking, overflow(WORDINGS['words alone'])], reply(toolCall('t')));
    expect(runChat(api, ['a'], { messages: innocent, returns: 'x'.repeat(1e5) }).mends).toEqual([
      'shortened the tool result from t in turn 7',
    ]);
  });

  it('that changes with every request ends the run after 12 copies, with the first error', () => {
    let count = 0;
    const messages = Array.from({ length: 30 }, (_, at) => [
      user([image('x')]),
      ...round(`${at}`, 'x'.repeat(3000 + at), signed('s')),
    ]).flat();
    const api = strictApi([() => ({ message: `messages.${3 * count++}.content.0: no` })]);
    const { state } = runChat(api, ['a'], { messages });
    expect([api.requests.length <= 13, state.error.message]).toEqual([true, 'messages.0.content.0: no']);
  });
});

describe('no more is sent', () => {
  it.each([
    ['a first prompt', [], { message: 'messages.0.content.0: bad' }],
    ['a history of words alone', [user('a'), said(textBlock('b'))], { message: 'No credit' }],
    ['a path to another field', innocent, { message: 'model: unknown' }],
    ['a path into the tools', innocent, { message: 'tools.0.custom.input_schema: invalid' }],
    ['the code of a spend limit', innocent, { message: 'No', details: { error_code: 'enforced_spend_limit_reached' } }],
    ...[401, 402, 403, 404, 429, 500].map((status) => [`a ${status}`, innocent, { message: 'No', status }]),
  ])('for %s', (_, messages, error) => {
    const api = strictApi([() => error]);
    const { ends } = runChat(api, [[image('/9j/'), textBlock('a')]], { messages, maxRetries: 0 });
    expect([ends, api.requests.length]).toEqual([['error'], 1]);
  });

  it.each([
    ['with `mend: false`', (api, request) => converse(api, request, { mend: false })],
    ['by `stream`', stream],
  ])('%s', (_, via) => {
    const api = strictApi([() => ({ message: 'No' })]);
    const { error } = collect(via(api, { ...fields, messages: [...innocent, user('a')] }));
    expect([error.status, api.requests.length]).toEqual([400, 1]);
  });
});

describe('thinking with no signature', () => {
  const unsigned = reply({ block: { type: 'thinking', thinking: 'Hm' } }, toolCall('t'));

  it('goes back as it came', () => {
    const transport = scriptedTransport(unsigned, reply('Done'));
    collect(converse(transport, { ...fields, messages: [user('a')] }));
    expect(transport.requests[1].messages[1]).toEqual(said({ type: 'thinking', thinking: 'Hm' }, call('t')));
  });

  it('is left out for a server that refuses it', () =>
    expect(runChat(strictApi([], unsigned), ['a'])).toMatchObject({
      ends: ['end_turn'],
      mends: ['left out the thinking in turn 2'],
      runs: 1,
    }));
});

describe('a container', () => {
  const [, ...rest] = reply('Made');
  const made = [start({ container: { id: 'c1' } }), ...rest];

  it.each([500, 400, 404])('that gets a %i is given up, and the history stays whole', (status) => {
    const api = strictApi([({ container }) => container && { status }], made);
    const { ends, mends, state } = runChat(api, ['a', 'b', 'c'], { messages: innocent });
    expect([ends.at(-1), mends, state.container]).toEqual(['end_turn', ['gave up the container'], undefined]);
    expect(api.requests.length).toBe(status === 500 ? 6 : 5);
  });

  it('is kept when the server fails without it too', () => {
    const api = strictApi([({ messages }) => messages.length > 1 && { status: 500 }], made);
    const { ends, state } = runChat(api, ['a', 'b']);
    expect([ends, state.container, api.requests.length]).toEqual([['end_turn', 'error'], 'c1', 5]);
  });
});

describe('the stop reason `refusal`', () => {
  const declining =
    (words, ...shown) =>
    (request) =>
      contains(words)(request) && reply(...shown, { stop_reason: 'refusal' });

  it('ends the run and changes nothing', () => {
    const api = strictApi([declining('Bad')]);
    const { ends, state } = runChat(api, ['Bad'], { messages: innocent });
    expect([ends, state.messages, api.requests.length]).toEqual([['refusal'], [...innocent, user('Bad')], 1]);
  });

  it('keeps its prompt from being sent with the next', () => {
    const api = strictApi([declining('Bad', 'Half')]);
    const { ends, mends } = runChat(api, ['Bad', 'Good'], { messages: innocent });
    expect([ends, mends, api.requests.length]).toEqual([
      ['refusal', 'end_turn'],
      ['left out the text "Bad" in turn 5'],
      2,
    ]);
  });

  it.each([
    ['prompt', [user('Bad')], [user('Good')]],
    ['result', [user('Go'), ...round('x', 'Bad')], [user('Go'), ...round('x', GAP), user('Good')]],
    [
      'prompt that led to a call',
      [user('Bad'), ...round('x', 'ok')],
      [user([textBlock(GAP)]), ...round('x', GAP), user('Good')],
    ],
  ])('is mended in a saved history that holds the refused %s', (_, messages, sent) => {
    const { ends, state } = runChat(strictApi([declining('Bad')]), ['Good'], { messages });
    expect([ends, state.messages.slice(0, -1)]).toEqual([['end_turn'], sent]);
  });

  it('leaves an earlier prompt alone when the copy is refused too', () => {
    const { ends, mends, state } = runChat(strictApi([declining('Bad')]), ['Bad'], { messages: [user('Innocent')] });
    expect([ends, mends, state.messages]).toEqual([['refusal'], [], [user('Innocent'), user('Bad')]]);
  });
});

it('resumes from any event of a run that needs a mend, and never runs its tool twice', () => {
  const rules = [refusing(isBroken, WORDINGS['words alone'])];
  const options = { returns: [image('broken')] };
  const { events, state } = runChat(strictApi(rules, reply(thinking('Hm'), toolCall('t'))), ['a'], options);
  const ran = events.findIndex(({ type }) => type === 'tool_end');
  for (let cut = ran + 1; cut < events.length - 2; cut++) {
    const resumed = runChat(strictApi(rules), [], { ...options, resume: stored(fold(events.slice(0, cut))) });
    expect([resumed.runs, resumed.state.messages]).toEqual([0, state.messages]);
  }
});

describe('in virtual time', () => {
  const request = { ...fields, messages: [...innocent, user('a')] };
  const labels = { t: 'turn_start 1', r: 'retry 1', m: 'mend', d: 'done end_turn', s: 'done stopped', e: 'error api' };
  const watch = (transport, options?) =>
    converse(transport, request, options).pipe(
      errorsAsEvents(),
      outline('turn_start', 'retry', 'mend', 'done', 'error'),
    );
  const [opening, ...rest] = reply('Fine');

  it('sends each copy at once, and announces the one whose reply begins', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const refused$ = cold('--#', {}, apiError(400));
      const transport = scriptedTransport(
        refused$,
        refused$,
        cold('-o-b-(r|)', { o: opening, b: rest[0], r: rest.slice(1) }),
      );
      expectObservable(watch(transport)).toBe('t------m-(d|)', labels);
      expectSubscriptions(transport.subscriptions).toBe(['^-!', '--^-!', '----^----!']);
    }));

  it('retries a copy that meets an overloaded server', () =>
    marbles(({ cold, expectObservable, flush }) => {
      const busy$ = cold('-#', {}, apiError(529, { retryAfterMs: 3 }));
      const transport = scriptedTransport(
        apiError(400),
        cold('-#', {}, apiError(400)),
        busy$,
        cold('-a-|', { a: reply('Fine') }),
      );
      expectObservable(watch(transport)).toBe('t-r---m-(d|)', labels);
      flush();
      expect(transport.requests[3]).toBe(transport.requests[2]);
    }));

  it('takes an error event after `message_start` for a refusal', () =>
    marbles(({ cold, expectObservable }) => {
      const refused$ = cold('-oe', { o: opening, e: { type: 'error', error: { type: 'invalid_request_error' } } });
      const transport = scriptedTransport(refused$, refused$, cold('-a|', { a: reply('Fine') }));
      expectObservable(watch(transport)).toBe('t----m(d|)', labels);
    }));

  it('closes the request for a copy when it is stopped, and keeps nothing of it', () =>
    marbles(({ cold, hot, expectObservable, expectSubscriptions }) => {
      const transport = scriptedTransport(cold('--#', {}, apiError(400)), cold('-o', { o: opening }));
      expectObservable(watch(transport, { stop: hot('-----x') })).toBe('t----(s|)', labels);
      expectSubscriptions(transport.subscriptions).toBe(['^-!', '--^--!']);
    }));
});

it('says of a result that it leaves out that its call ran, but only if the call succeeded', () => {
  const calls = said(call('t', { id: 'a' }), call('t', { id: 'b' }));
  const messages = [user('Go'), calls, user([result('a', 'Paid'), { ...result('b', 'Denied'), is_error: true }])];
  const { values } = collect(
    converse(scriptedTransport(apiError(400), apiError(400), reply('Fine')), { ...fields, messages }),
  );
  const mend = values.find(({ type }) => type === 'mend');
  expect(mend.description).toMatch(
    /: left out the tool result from t in turn 3, left out the tool result from t in turn 3$/,
  );
  expect(mend.messages[2].content.map(({ content }) => content.includes('The call itself ran'))).toEqual([true, false]);
});

it('fails with the refusal of a script that has no turn for a mended copy', () => {
  const transport = scriptedTransport(reply(toolCall('t')), apiError(400));
  const tools = [{ name: 't', run: () => 'ok' }];
  const { error } = collect(converse(transport, { ...fields, messages: [user('Go')] }, { tools }));
  expect(error).toMatchObject({ kind: 'api', status: 400 });
});
