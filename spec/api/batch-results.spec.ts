import { defer, of } from 'rxjs';
import { apiOver } from '../../src/api/api.js';
import { all, connect, cut, ENTRIES, KEY, outcome, whole } from '../support/endpoints.js';
import { marbles } from '../support/marbles.js';
import { failing } from '../support/server.js';

const running = { id: 'x', processing_status: 'in_progress' };
const ended = (size) => ({
  id: 'x',
  processing_status: 'ended',
  request_counts: { expired: size },
  results_url: 'http://127.0.0.1:1/elsewhere',
});
const results = (ids) => [...ids].map((custom_id) => ({ custom_id, result: { type: 'expired' } }));
const jsonl = (ids) => results(ids).reduce((text, result) => `${text}${JSON.stringify(result)}\n`, '');
const notFound = failing(404, { type: 'not_found_error', message: 'Not found' });

describe.each(ENTRIES)('over %s', (_, create) => {
  it('reads the results from the base URL, whatever their size and their line ends', async () => {
    const body = `\ufeff${jsonl('é').trim()}\r\n\n${jsonl('b').trim()}`;
    const { api, lines } = await connect(create, [ended(2), whole(body)], { maxReplySize: 130 });
    expect(await all(api.batches.results('x'))).toEqual(results('éb'));
    expect(lines()).toEqual(['GET /v1/messages/batches/x', 'GET /v1/messages/batches/x/results']);
  });

  describe.each([
    ['a broken connection', cut(jsonl('abc').slice(0, -9))],
    ['a cut last line', whole(jsonl('abc').slice(0, -9))],
    ['a clean end that comes too early', whole(jsonl('ab'))],
  ])('after %s', (_, failure) => {
    it('starts over, and repeats no result', async () => {
      const { api } = await connect(create, [ended(3), failure, whole(jsonl('bca'))]);
      expect(await all(api.batches.results('x'))).toEqual(results('abc'));
    });

    it('fails if every attempt ends so', async () => {
      const { api, requests } = await connect(create, [ended(3), failure]);
      expect((await outcome(api.batches.results('x'))).error).toMatchObject({ kind: 'truncated' });
      expect(requests).toHaveLength(4);
    });
  });

  it('retries one 404 of a poll, and one of the results', async () => {
    const soon = whole(JSON.stringify(running), { 'retry-after': '0' });
    const { api } = await connect(create, [soon, notFound, soon, notFound, ended(1), notFound, whole(jsonl('a'))]);
    expect(await all(api.batches.results('x'))).toEqual(results('a'));
  });

  it.each([2, 0])('believes a 404 in the end, with maxRetries %d', async (maxRetries) => {
    const { api, requests } = await connect(create, [notFound], { maxRetries });
    expect((await outcome(api.batches.results('x'))).error).toMatchObject({ status: 404 });
    expect(requests).toHaveLength(maxRetries ? 2 : 1);
  });

  it('keeps the key out of a result that is an error', async () => {
    const errored = (message) => ({ custom_id: 'a', result: { type: 'errored', error: { error: { message } } } });
    const { api } = await connect(create, [ended(1), whole(JSON.stringify(errored(KEY)))]);
    expect(await all(api.batches.results('x'))).toEqual([errored('[redacted]')]);
  });
});

describe('polling', () => {
  /** An api whose batch ends at the fourth poll. */
  function apiWith(headers, onRequest = () => undefined) {
    const bodies = [running, running, running, ended(1), results('a')[0]];
    const respond = () => {
      onRequest();
      return of({ status: 200, headers }, new TextEncoder().encode(JSON.stringify(bodies.shift())));
    };
    return apiOver(() => defer(respond), {});
  }

  it.each([
    [{ 'retry-after': '10' }, '30s'],
    [{ 'retry-after': '0' }, '300ms'],
    [{ 'retry-after': '99999999' }, '180m'],
    [{ 'retry-after': 'soon' }, '7s'],
    [{}, '7s'],
  ])('with the headers %j takes %s for three waits', (headers, time) =>
    marbles(({ expectObservable }) => {
      expectObservable(apiWith(headers).batches.results('x')).toBe(`${time} (a|)`, { a: results('a')[0] });
    }),
  );

  it('stops when the reader leaves', () => {
    const onRequest = jest.fn();
    marbles(({ expectObservable }) => {
      expectObservable(apiWith({}, onRequest).batches.results('x'), '^ 1500ms !').toBe('');
    });
    expect(onRequest).toHaveBeenCalledTimes(2);
  });
});
