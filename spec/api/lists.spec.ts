import { take } from 'rxjs';
import { createApi } from '../../src/api/node.js';
import { all, connect, outcome } from '../support/endpoints.js';
import { failing } from '../support/server.js';

const items = (ids) => [...ids].map((id) => ({ id }));
const byId = (ids, cursor) => ({ data: items(ids), has_more: Boolean(cursor), last_id: cursor ?? ids.at(-1) });
const byToken = (ids, cursor) => ({ data: items(ids), next_page: cursor ?? null });

describe.each([
  ['models', (api) => api.models(), byId, 'after_id'],
  ['messages/batches', (api) => api.batches.list(), byId, 'after_id'],
  ['files', (api) => api.files.list(), byToken, 'page'],
  // The beta of the Files API pages as batches do.
  ['files', (api) => api.files.list(), byId, 'after_id'],
])('the list of %s (%#)', (path, list, page, parameter) => {
  it('gives each item once, past an empty page and a retry', async () => {
    const { api, lines } = await connect(createApi, [page('ab', '1&'), failing(529, {}), page('', '2'), page('c')]);
    expect(await all(list(api))).toEqual(items('abc'));
    const queries = ['', `&${parameter}=1%26`, `&${parameter}=1%26`, `&${parameter}=2`];
    expect(lines()).toEqual(queries.map((query) => `GET /v1/${path}?limit=1000${query}`));
  });

  it('asks for no page that the reader does not reach', async () => {
    const authToken = jest.fn(() => 'token');
    const { api } = await connect(createApi, [page('ab', '1'), page('c')], { authToken });
    expect(await all(list(api).pipe(take(2)))).toEqual(items('ab'));
    // A second subscription starts over, and takes long enough for a stray request of the first to show.
    expect(await all(list(api))).toEqual(items('c'));
    expect(authToken).toHaveBeenCalledTimes(2);
  });

  it.each([
    ['stands still', [page('a', '1')], 'a'],
    ['goes in a circle', [page('a', '1'), page('b', '2'), page('a', '1')], 'ab'],
    ['is missing', [{ data: [], has_more: true }], ''],
  ])('fails when the cursor %s', async (_, pages, ids) => {
    const { api } = await connect(createApi, pages);
    expect(await outcome(list(api))).toMatchObject({
      values: items(ids),
      error: { kind: 'protocol', message: expect.stringContaining('no last page') },
    });
  });
});
