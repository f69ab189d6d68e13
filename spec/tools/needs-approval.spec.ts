import { lastValueFrom } from 'rxjs';
import { z } from 'zod';
import { converse } from '../../src/index.js';
import { reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { request } from '../support/marbles.js';
import { play, resultsIn } from '../support/runs.js';

const input = z.object({ cents: z.coerce.number() });
const paying = (needsApproval) => ({ name: 'pay', input, needsApproval, run: jest.fn(() => 'Paid') });
const turns = (cents = '500') => [reply(toolCall('pay', { cents })), reply('Done')];

it('pauses with no `approve`, pauses again on resuming, and runs after a yes', () => {
  const tools = [paying(true)];
  const first = play(turns(), { tools });
  const second = play([], { tools, resume: first.state });
  expect([first.last.reason, second.last.reason, second.state.calls.toolu_pay.status]).toEqual([
    'paused',
    'paused',
    'awaiting_approval',
  ]);
  expect(tools[0].run).not.toHaveBeenCalled();
  const third = play([reply('Done')], { tools, resume: second.state, approve: () => true });
  expect(resultsIn(third.requests[0])).toEqual(['Paid']);
});

it.each([
  ['true', true, '5', 1],
  ['false', false, '500', 0],
  ['no field', undefined, '5', 1],
  ['a function that holds for the checked input', ({ cents }) => cents === 500, '500', 1],
  ['a function that does not hold', ({ cents }) => cents === 500, '5', 0],
  ['a function that answers with nothing', () => undefined, '5', 1],
])('with %s, asks as often as it must', (_, needsApproval, cents, times) => {
  const approve = jest.fn(() => true);
  const { requests } = play(turns(cents), { tools: [paying(needsApproval)], approve });
  expect([approve.mock.calls.length, resultsIn(requests[1])]).toEqual([times, ['Paid']]);
});

it('waits for a function that answers with a Promise', async () => {
  const tools = [paying(async () => true)];
  const last = await lastValueFrom(converse(scriptedTransport(...turns()), request, { tools }));
  expect([last.reason, tools[0].run.mock.calls]).toEqual(['paused', []]);
});

const throwing = () => {
  throw new Error('No database');
};

it.each([
  ['a denial with a reason', true, () => ({ deny: 'Over the limit' }), 'The user denied this call: Over the limit'],
  ['a denial with an empty reason', true, () => ({ deny: '' }), 'The user denied this call.'],
  ['an `approve` that throws', true, throwing, 'No database'],
  ['a `needsApproval` that throws', throwing, () => true, 'No database'],
])('runs nothing after %s, and tells the model why', (_, needsApproval, approve, told) => {
  const tools = [paying(needsApproval)];
  const { requests } = play(turns(), { tools, approve });
  expect([tools[0].run.mock.calls, requests[1].messages[2].content]).toMatchObject([
    [],
    [{ content: told, is_error: true }],
  ]);
});
