import fc from 'fast-check';
import { concat, map, of, take, throwError, timer } from 'rxjs';
import { validateBody } from '../../src/harness/validate.js';
import { toMessages } from '../../src/index.js';
import { apiError, reply, thinking, toolCall } from '../../src/testing/index.js';
import { collect, request } from '../support/marbles.js';
import { fold, stored, viaChat, viaConverse } from '../support/runs.js';

const calls = fc.array(fc.record({ ms: fc.nat(3), fails: fc.boolean(), waits: fc.boolean() }), { maxLength: 3 });

/** How one process ends: it dies after some events, or is stopped, or its reply breaks off. */
const lives = fc.record({
  events: fc.integer({ min: 1, max: 50 }),
  stopMs: fc.nat(15),
  breaksAt: fc.nat(40),
  keepsDraft: fc.boolean(),
  concurrency: fc.constantFrom(1, Infinity),
  via: fc.constantFrom(viaConverse, viaChat),
});

/** A turn with no calls is one that the server pauses. */
const toReply = (inputs, turn) =>
  reply(thinking('Hm'), ['Turn ', `${turn}`], ...inputs.map((input, at) => toolCall('work', input, `t${turn}_${at}`)), {
    stop_reason: inputs.length > 0 ? 'tool_use' : 'pause_turn',
  });

it('runs no tool twice and pays for no finished reply twice, wherever a run is cut', () => {
  const property = (turns, cutShort) => {
    const replies = [...turns.map(toReply), reply(['Do', 'ne'])];
    const [ran, finished] = [[], []];
    const run = ({ ms, fails }, { id }) => {
      ran.push(id);
      const work$ = fails ? throwError(() => new Error('No')) : of(id);
      return ms === 0 ? work$ : concat(timer(ms), work$);
    };

    const live = (resume, { events = Infinity, stopMs = 1e6, breaksAt = Infinity, concurrency, via = viaConverse }) => {
      const transport = (body) => {
        expect(validateBody(body)).toBeUndefined();
        const turn = body.messages.filter(({ role }) => role === 'assistant').length;
        expect(turn).toBe(finished.length);
        const end$ = breaksAt < replies[turn].length ? throwError(() => apiError(500)) : of();
        return concat(timer(1).pipe(map(() => ({ type: 'ping' }))), replies[turn].slice(0, breaksAt), end$);
      };
      const approve = ({ input }) => (input.waits && events < Infinity ? 'later' : true);
      const options = { resume, tools: [{ name: 'work', run }], approve, concurrency, stop: timer(stopMs) };
      const source$ = (resume ? via : viaConverse)(transport, options).pipe(
        map((event) => (event.type === 'turn_end' && finished.push(event), event)),
      );
      const { values } = collect(source$.pipe(take(events)));
      expect(values.filter(({ type, error }) => type === 'error' && error.status !== 500)).toEqual([]);
      return fold(values, resume);
    };

    let state;
    for (const life of cutShort) {
      const reached = live(state, life);
      state = stored(life.keepsDraft ? reached : { ...reached, draft: undefined });
      expect(validateBody({ ...request, messages: [...toMessages(state), ...request.messages] })).toBeUndefined();
    }
    const end = live(state, {});
    expect([end.reason, end.busy, finished.length]).toEqual(['end_turn', false, replies.length]);
    expect(ran).toEqual([...new Set(ran)]);
    const results = end.messages.flatMap(({ content }) => content).filter(({ type }) => type === 'tool_result');
    const certain = results.filter(({ content }) => !content.includes('may or may not'));
    expect(results).toHaveLength(turns.flat().length);
    expect(ran).toEqual(expect.arrayContaining(certain.map(({ tool_use_id }) => tool_use_id)));
  };
  const scripts = [fc.array(calls, { maxLength: 3 }), fc.array(lives, { minLength: 1, maxLength: 4 })];
  fc.assert(fc.property(...scripts, property), { seed: 1, numRuns: 1000 });
});
