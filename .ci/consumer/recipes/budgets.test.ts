import { accumulate, converse, createTransport, errorsAsEvents, initialState, type Transport } from 'claude-rx';
import { reply, scriptedTransport, toolCall } from 'claude-rx/testing';
import { lastValueFrom } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { withinBudget, type Saved } from './dollar-budget.js';
import { researchTeam } from './research-team.js';
import { KEY, request, standIn, stored, streams } from './support.js';
import { tokenBudget } from './token-budget.js';

const [OPUS, HAIKU] = ['claude-opus-5-5', 'claude-haiku-4-5'];
const search = { name: 'search', run: () => 'Nothing' };

describe('a budget in dollars', () => {
  const MILLION = 1_000_000;
  const fresh: Saved = { state: initialState, spent: 0 };
  // These prices are made up. A reply below costs $10 from the lead, and $3 from the researcher.
  const prices = {
    [OPUS]: { input: 2, output: 8, cacheWrite: 4, cacheRead: 0.5 },
    [HAIKU]: { input: 1, output: 2, cacheWrite: 2, cacheRead: 0.25 },
  };
  const usage = { input_tokens: MILLION, output_tokens: MILLION };
  const script = [
    reply(toolCall('research', { question: 'Why?' }), { model: OPUS, usage }),
    reply(toolCall('search'), { model: HAIKU, usage }),
    reply('Because', { model: HAIKU, usage }),
    reply('That is why', { model: OPUS, usage }),
  ];
  const ask = (transport: Transport, dollars: number, saved: Saved, prompt?: string) =>
    lastValueFrom(researchTeam(transport, { dollars, prices }, [search])(stored(saved), prompt));

  describe.each([
    { dollars: 0, requests: 0, spent: 0, end: 'over_budget' },
    { dollars: 10, requests: 1, spent: 10, end: 'over_budget' },
    { dollars: 13, requests: 2, spent: 13, end: 'over_budget' },
    { dollars: 16, requests: 3, spent: 16, end: 'over_budget' },
    { dollars: 17, requests: 4, spent: 26, end: 'end_turn' },
  ])('of $dollars allows $requests requests of the agent and its sub-agent', ({ dollars, ...expected }) => {
    const outcome = ({ state, spent }: Saved) => ({ spent, end: state.error?.code ?? state.reason });

    it('over HTTP', async () => {
      const { url, seen } = await standIn(...script.map(streams));
      const saved = await ask(createTransport({ apiKey: KEY, baseUrl: url }), dollars, fresh, 'Hi');
      expect({ ...outcome(saved), requests: seen.length }).toEqual(expected);
    });

    it('when each reply arrives at once', async () => {
      const transport = scriptedTransport(...script);
      const saved = await ask(transport, dollars, fresh, 'Hi');
      expect({ ...outcome(saved), requests: transport.requests.length }).toEqual(expected);
    });
  });

  it('holds after a resume, and goes on once it is raised', async () => {
    const transport = scriptedTransport(...script);
    const ended = await ask(transport, 16, fresh, 'Hi');
    for (const prompt of [undefined, 'Go on']) {
      expect(await ask(transport, 16, ended, prompt)).toMatchObject({ state: { error: { code: 'over_budget' } } });
    }
    expect(transport.requests).toHaveLength(3);

    expect(await ask(transport, 20, ended)).toMatchObject({ spent: 26, state: { reason: 'end_turn' } });
    expect(transport.requests[3].messages.at(-1)?.content).toMatchObject([{ content: 'Because' }]);
  });

  it('prices cached tokens, and an advisor as its own model', async () => {
    const iterations = [{ type: 'advisor_message', model: HAIKU, ...usage }];
    const counts = { ...usage, cache_creation_input_tokens: MILLION, cache_read_input_tokens: MILLION, iterations };
    const transport = scriptedTransport(reply('Hello', { model: OPUS, usage: counts }));
    expect((await ask(transport, 100, fresh, 'Hi')).spent).toBe(10 + 4 + 0.5 + 3);
  });

  it('sends nothing to a model that has no price', async () => {
    const transport = scriptedTransport(reply('Hello'));
    const saved$ = withinBudget({ dollars: 1, prices }, fresh, transport, (limited) => converse(limited, request));
    expect((await lastValueFrom(saved$)).state.error?.message).toBe('The budget has no price for first');
    expect(transport.requests).toEqual([]);
  });

  it('ends the run when a model that has no price answers', async () => {
    const transport = scriptedTransport(reply(toolCall('research', { question: 'Why?' }), { model: 'other' }));
    await expect(ask(transport, 100, fresh, 'Hi')).rejects.toThrow('no price for other');
    expect(transport.requests).toHaveLength(1);
  });
});

describe('a budget in tokens', () => {
  const usage = { input_tokens: 100, cache_read_input_tokens: 200, output_tokens: 100 };
  const run = (transport: Transport, tokens: number, resume = initialState) => {
    const event$ = converse(transport, request, {
      tools: [search],
      resume,
      prompt: 'Hi',
      prepare: tokenBudget(tokens),
    });
    return lastValueFrom(event$.pipe(errorsAsEvents(), accumulate(resume)));
  };

  it.each([
    [400, 1, 'over_budget'],
    [401, 2, 'over_budget'],
    [801, 3, 'end_turn'],
  ])('of %i allows %i replies of 400 tokens, and ends with %s', async (tokens, replies, end) => {
    const asks = ['a', 'b'].map((id) => reply(toolCall('search', {}, id), { usage }));
    const transport = scriptedTransport(...asks, reply('Found', { usage }));
    const { error, reason } = await run(transport, tokens);
    expect([transport.requests.length, error?.code ?? reason]).toEqual([replies, end]);
  });

  it('holds after a resume', async () => {
    const transport = scriptedTransport(reply('Hello', { usage }));
    const { error } = await run(transport, 400, stored(await run(transport, 400)));
    expect([transport.requests.length, error?.code]).toEqual([1, 'over_budget']);
  });
});
