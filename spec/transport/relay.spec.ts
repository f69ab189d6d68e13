import { lastValueFrom, of, toArray } from 'rxjs';
import { accumulate, chat, errorsAsEvents, fromRelay } from '../../src/index.js';
import { apiError, reply, scriptedTransport } from '../../src/testing/index.js';
import { collect, request } from '../support/marbles.js';
import { failing, serve } from '../support/server.js';

const lastState = (event$) => lastValueFrom(event$.pipe(errorsAsEvents(), accumulate()));
const events = () => collect(of('a', 'b').pipe(chat(scriptedTransport(reply('One'), apiError(401)), request))).values;

it("gives a page the server's own state, errors included", async () => {
  const state = await lastState(fromRelay((await serve([events()])).url));
  expect(state).toEqual(await lastState(of(...events())));
  expect(state.error).toMatchObject({ kind: 'api', status: 401 });
});

it('forwards response events, and adds none of its own', async () => {
  const upstream = [{ type: 'response', status: 200, requestId: 'upstream', rateLimits: {} }, ...events()];
  expect(await lastValueFrom(fromRelay((await serve([upstream])).url).pipe(toArray()))).toEqual(upstream);
});

it.each([
  ['ends in the middle of a run', events().slice(0, -1), { kind: 'truncated' }],
  ['refuses', failing(403, 'Not yours'), { kind: 'api', status: 403, message: 'Not yours' }],
])('fails when the relay %s', async (_, turn, error) =>
  expect(await lastState(fromRelay((await serve([turn])).url))).toMatchObject({ busy: false, error }),
);

describe('a relay that does not label its stream', () => {
  const answer = (body) => jest.spyOn(globalThis, 'fetch').mockResolvedValue(new Response(body));
  afterEach(() => jest.restoreAllMocks());

  it('is read all the same', async () => {
    answer(
      events()
        .map((event) => `data: ${JSON.stringify(event)}\n\n`)
        .join(''),
    );
    expect(await lastValueFrom(fromRelay('http://127.0.0.1/').pipe(toArray()))).toEqual(events());
  });

  it('fails in its own words if it sends no event', async () => {
    answer('{"error":"Sign in first"}');
    expect((await lastState(fromRelay('http://127.0.0.1/'))).error).toMatchObject({ message: 'Sign in first' });
  });
});
