import {
  asyncScheduler,
  concat,
  ignoreElements,
  last,
  merge,
  mergeMap,
  NEVER,
  of,
  range,
  switchMap,
  throwError,
  timer,
} from 'rxjs';
import { paced } from '../../src/bulk/index.js';
import { ClaudeError, stream } from '../../src/index.js';
import { apiError, reply } from '../../src/testing/index.js';
import { collect, marbles, request } from '../support/marbles.js';

const prefixed = (fields) =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [`anthropic-ratelimit-${name}`, String(value)]));
const response = (fields = {}, status = 200) => ({ type: 'response', status, rateLimits: prefixed(fields) });
const named = (name, model = 'claude-test') => ({ ...request, model, name });
const throttling = (retryAfterMs?) =>
  concat(
    [response({}, 429)],
    throwError(() => apiError(429, { retryAfterMs })),
  );

/** A paced transport, and each request that it sends as `name@time`. */
function pacedOver(answer) {
  const sends = [];
  const transport = paced((asked) => {
    sends.push(`${asked.name}@${asyncScheduler.now()}`);
    return answer(asked, sends.length);
  });
  return { transport, sends, ask: (...names) => merge(...names.map((name) => transport(named(name)))) };
}

/** At the 97% that `paced` uses, these come to one request in 10 ms, and to one token in 1 ms. */
const TEN_MS = { 'requests-limit': 6186 };
const TOKEN_A_MS = 61_856;

function answering(limits, usage = {}, output_tokens = 0) {
  const events = [
    { type: 'message_start', message: { usage } },
    { type: 'message_delta', usage: { output_tokens } },
    { type: 'message_stop' },
  ];
  return () => of(response(limits), ...events);
}

describe('paced', () => {
  it('sends nothing before a subscription, and then passes the events on as they come', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const values = { r: response(TEN_MS), p: { type: 'ping' } };
      const reply$ = cold('  -r-p-|', values);
      const reader = '     --^';
      const expected = '   ---r-p-|';
      const connection = ' --^----!';
      expectObservable(paced(() => reply$)(request), reader).toBe(expected, values);
      expectSubscriptions(reply$.subscriptions).toBe(connection);
    }));

  it('lets a reader leave the queue or a request, and gives its turn to the next', () =>
    marbles(({ cold, expectObservable, expectSubscriptions }) => {
      const values = { r: response(TEN_MS), m: { type: 'message_start', message: {} } };
      const reply$ = cold('(rm)', values);
      const transport = paced(() => reply$);
      expectObservable(transport(request), '^----!').toBe('(rm)', values);
      expectObservable(transport(request), '^--!').toBe('');
      expectObservable(transport(request)).toBe('10ms (rm)', values);
      expectSubscriptions(reply$.subscriptions).toBe(['^----!', '10ms ^']);
    }));

  it('leaves no timer behind when the last one who waits has left', () =>
    marbles(({ flush }) => {
      const { ask } = pacedOver(answering({ 'requests-limit': 1 }));
      ask('a', 'b').subscribe().unsubscribe();
      flush();
      expect(asyncScheduler.now()).toBe(0);
    }));

  it('spreads requests evenly, in the order in which they were asked', () => {
    const { ask, sends } = pacedOver(answering(TEN_MS));
    collect(ask('a', 'b', 'c', 'd'));
    expect(sends).toEqual(['a@0', 'b@10', 'c@20', 'd@30']);
  });

  it('sends one request a second until it has heard from the server', () => {
    const { ask, sends } = pacedOver(() => NEVER);
    collect(ask('a', 'b', 'c'));
    expect(sends).toEqual(['a@0', 'b@1000', 'c@2000']);
  });

  it('does not hold one model to the limit of another', () => {
    const { transport, sends } = pacedOver(({ model }) =>
      answering(model === 'slow' ? { 'requests-limit': 6 } : TEN_MS)(),
    );
    collect(merge(...[named('a', 'slow'), named('b', 'slow'), named('c'), named('d')].map(transport)));
    expect(sends).toEqual(['a@0', 'c@0', 'd@10', 'b@10310']);
  });

  it.each([
    ['input and cache writes, and not cache reads', 'input-tokens', 300],
    ['the output that was produced, and not max_tokens', 'output-tokens', 40],
    ['both against a limit on all tokens', 'tokens', 340],
  ])('counts %s', (_, bucket, gapMs) => {
    const usage = { input_tokens: 100, cache_creation_input_tokens: 200, cache_read_input_tokens: 9000 };
    const { ask, sends } = pacedOver(answering({ ...TEN_MS, [`${bucket}-limit`]: TOKEN_A_MS }, usage, 40));
    collect(ask('a', 'b', 'c'));
    expect(sends).toEqual(['a@0', `b@${gapMs}`, `c@${2 * gapMs}`]);
  });

  it('holds every model for a 429, and sends the refused request first', () => {
    const { transport, sends } = pacedOver((_, count) => (count === 1 ? throttling(3000) : answering(TEN_MS)()));
    const { values, completed } = collect(merge(...[named('a'), named('b', 'other'), named('c')].map(transport)));
    expect(sends).toEqual(['a@0', 'a@3000', 'b@3000', 'c@3020']);
    expect(values.filter(({ type }) => type === 'response').map(({ status }) => status)).toEqual([200, 200, 200]);
    expect(completed).toBe(true);
  });

  it('backs off when a 429 names no wait, and passes the fifth 429 on', () => {
    const { ask, sends } = pacedOver(() => throttling());
    expect(collect(ask('a')).error).toMatchObject({ status: 429, retryable: true });
    expect(sends).toEqual(['a@0', 'a@500', 'a@1500', 'a@3500', 'a@7500']);
  });

  it('passes on a 429 that asks for more than a minute, and still holds the others', () => {
    const { transport, sends } = pacedOver((_, count) => (count === 1 ? throttling(90_000) : answering(TEN_MS)()));
    marbles(({ expectObservable }) => {
      expectObservable(transport(named('a'))).toBe('#', {}, apiError(429, { retryAfterMs: 90_000 }));
      expectObservable(transport(named('b')).pipe(ignoreElements())).toBe('90s |');
    });
    expect(sends).toEqual(['a@0', 'b@90000']);
  });

  it.each([
    ['a spend limit', new ClaudeError('api', 'No money', { status: 429, retryAfterMs: 5000 })],
    ['an overloaded server', apiError(529, { retryAfterMs: 5000 })],
  ])('passes on %s at once, and holds nobody for it', (_, error) => {
    const { transport, sends } = pacedOver(() => throwError(() => error));
    marbles(({ expectObservable }) => {
      expectObservable(transport(named('a'))).toBe('#', {}, error);
      expectObservable(transport(named('b'))).toBe('100ms #', {}, error);
    });
    expect(sends).toHaveLength(2);
  });

  it('is not stopped by headers and counts that make no sense', () => {
    const limits = { 'requests-limit': 'many', 'input-tokens-limit': 60_000, 'output-tokens-limit': 0 };
    const { ask, sends } = pacedOver(answering(limits, { input_tokens: 'some' }, -5));
    expect(collect(ask('a', 'b', 'c')).completed).toBe(true);
    expect(sends).toHaveLength(3);
  });

  it('works off 5,000 requests that are answered at once, without recursion', () => {
    const { transport, sends } = pacedOver(answering({ 'requests-limit': 1e12 }));
    marbles(() => Array.from({ length: 5000 }, () => transport(request).subscribe()));
    expect(sends).toHaveLength(5000);
  });
});

describe('paced, against a bucket of 1,200 requests a minute that holds one second', () => {
  it.each([
    ['alone', 1, true],
    ['beside another process', 2, true],
    ['beside three other processes', 4, true],
    ['with no headers', 1, false],
  ])('uses 90%% of it, has at most 2%% refused and loses none, %s', (_, processes, hasHeaders) => {
    const tally = { level: 20, at: 0, refused: 0, answered: 0, endedAt: 0 };
    const decide = () => {
      tally.level = Math.min(20, tally.level + (asyncScheduler.now() - tally.at) / 50);
      tally.at = asyncScheduler.now();
      const fits = tally.level >= 1;
      if (fits) tally.level--;
      else tally.refused++;
      const fields = hasHeaders ? { 'requests-limit': 1200, 'requests-remaining': Math.floor(tally.level) } : {};
      if (!fits)
        return concat(
          [response(fields, 429)],
          throwError(() => apiError(429, { retryAfterMs: 1000 })),
        );
      return concat(timer(100).pipe(ignoreElements()), [response(fields)], reply('Hi'));
    };
    const count = () => Object.assign(tally, { answered: tally.answered + 1, endedAt: asyncScheduler.now() });
    marbles(() => {
      for (let process = 0; process < processes; process++) {
        const transport = paced(() => timer(10).pipe(switchMap(decide)));
        for (let at = 0; at < 300; at++) stream(transport, request, { maxRetries: 0 }).subscribe({ complete: count });
      }
    });
    expect(tally.answered).toBe(300 * processes);
    expect(tally.refused / tally.answered).toBeLessThanOrEqual(0.02);
    expect((tally.answered * 50) / tally.endedAt).toBeGreaterThanOrEqual(0.9);
  });
});

describe.each(['fixed', 'sliding'])('paced, against a %s window of 100 requests in 20 s with no headers', (kind) => {
  const WINDOW_MS = 20_000;
  const cases = ['nothing', 'one second', 'the true wait'].flatMap((says) => [0, 7000, 18_000].map((at) => [says, at]));

  it.each(cases)(
    'does 400 requests in under 160 s when retry-after says %s, from %d ms into a window',
    (says, phase) => {
      const expiries = [];
      const decide = () => {
        const now = asyncScheduler.now();
        while (expiries[0] <= now) expiries.shift();
        const waitMs = { 'one second': 1000, 'the true wait': expiries[0] - now }[says];
        if (expiries.length === 100) return throttling(waitMs);
        expiries.push(now + WINDOW_MS - (kind === 'fixed' ? (now + phase) % WINDOW_MS : 0));
        return concat(timer(200).pipe(ignoreElements()), [response()], reply('Hi'));
      };
      const transport = paced(() => timer(10).pipe(switchMap(decide)));
      const reply$ = range(400).pipe(mergeMap(() => stream(transport, request).pipe(last()), 16));
      const times = [];
      marbles(() => reply$.subscribe(() => times.push(asyncScheduler.now())));
      expect(times).toHaveLength(400);
      expect(times.at(-1)).toBeLessThan(160_000);
    },
  );
});
