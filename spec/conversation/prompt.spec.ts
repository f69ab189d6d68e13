import { of } from 'rxjs';
import { apiError, reply, toolCall } from '../../src/testing/index.js';
import { request } from '../support/marbles.js';
import { fold, play, resultsIn, stored, viaChat } from '../support/runs.js';

const next = { role: 'user', content: 'Next' };
const stateAt = ({ events }, type) =>
  stored(fold(events.slice(0, events.findIndex((event) => event.type === type) + 1)));

/** One run for the prompt. Its events, folded onto the stored state, must rebuild what was sent. */
function goOn(resume) {
  const outcome = play([reply('Fine')], { resume, prompt: 'Next' });
  const { requests, state, ran, last } = outcome;
  expect([requests.length, ran, last.reason]).toEqual([1, [], 'end_turn']);
  expect([requests[0].messages.at(-1), state.messages.slice(0, -1)]).toEqual([next, requests[0].messages]);
  return { ...outcome, before: { messages: requests[0].messages.slice(0, -1) } };
}

it('follows a complete run', () => {
  const { state } = play([reply('One')]);
  expect(goOn(state).before.messages).toEqual(state.messages);
});

it('cancels the calls that wait', () => {
  const { before, state } = goOn(play([reply(toolCall('a'))], { approve: () => 'later' }).state);
  expect([resultsIn(before), state.calls.toolu_a.status]).toEqual([['The call was cancelled.'], 'cancelled']);
});

it('does not call a call cancelled that may have taken effect', () => {
  const { before } = goOn(stateAt(play([reply(toolCall('a')), reply('Done')]), 'tool_start'));
  expect(resultsIn(before)).toEqual([expect.stringContaining('may or may not have taken effect')]);
});

it('does not first send again a request that failed', () =>
  expect(goOn(play([apiError(401)]).state).before.messages).toEqual(request.messages));

it('can follow any event of a run', () => {
  const { events } = play([reply('Let me see', toolCall('a'), toolCall('b')), reply('Done')]);
  for (let cut = 1; cut <= events.length; cut++) goOn(stored(fold(events.slice(0, cut))));
});

it('follows `request.messages` when there is no state', () =>
  expect(goOn(undefined).before.messages).toEqual(request.messages));

it.each([' ', []])('is a `config` error when it is %j', (prompt) =>
  expect(play([], { prompt }).last.error).toMatchObject({ kind: 'config', message: 'The prompt is empty' }),
);

describe("`prepare`'s usage", () => {
  function inputsSeen(turns, options, via?) {
    const prepare = jest.fn((same) => same);
    play(turns, { ...options, prepare }, via);
    return prepare.mock.calls.map(([, { usage }]) => usage.input_tokens);
  }

  it('grows with each turn', () =>
    expect(inputsSeen([reply(toolCall('a')), reply('Done')], {})).toEqual([undefined, 10]));

  it('includes the stored state', () => {
    const resume = play([reply('One')]).state;
    expect(inputsSeen([reply(toolCall('a')), reply('Done')], { resume, prompt: 'Next' })).toEqual([10, 20]);
  });

  it('includes the earlier runs of a chat', () => {
    const via = (transport, options) => viaChat(transport, options, of('a', 'b', ' ', 'c'));
    expect(inputsSeen([reply('1'), reply('2'), reply('3')], {}, via)).toEqual([undefined, 10, 20]);
  });
});
