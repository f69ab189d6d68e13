import { of } from 'rxjs';
import { exchange } from '../support/exchange.js';
import { textBlock } from '../support/wire.js';

const cycle = { name: 'loop' };
cycle.self = cycle;
const shared = { n: 1 };
class Account {
  #balance = 5;
  balance = () => this.#balance;
}
class Vault {
  #secret = 1;
  get secret() {
    return this.#secret;
  }
}
const raise = () => {
  throw new Error('Not now');
};

const ARRIVES = [
  ['a BigInt', 12345678901234567890n, '12345678901234567890'],
  ['a Map', new Map([[{ id: 1n }, new Set('a')]]), [[{ id: '1' }, ['a']]]],
  ['a Set', new Set([1, 2]), [1, 2]],
  ['an Error', Object.assign(new RangeError('Far'), { config: 'secret' }), { name: 'RangeError', message: 'Far' }],
  ['a Buffer', Buffer.of(1, 2), { type: 'Buffer', data: [1, 2] }],
  ['a typed array', Uint8Array.of(7), { 0: 7 }],
  ['a Date', new Date(0), '1970-01-01T00:00:00.000Z'],
  ['numbers that JSON lacks', [NaN, -Infinity], ['NaN', '-Infinity']],
  ['an object that occurs twice', [shared, shared], [{ n: 1 }, { n: 1 }]],
  ['empty objects', [{}, Object.create(null)], [{}, {}]],
  ['an instance with fields', Object.assign(new Account(), { id: 7 }), { id: 7 }],
];
const UNSENDABLE = [
  ['a Response', new Response('body')],
  ['a cycle', cycle],
  ['an instance with only private fields', new Vault()],
  ['a WeakMap', new WeakMap()],
  ['an iterator', new Map([[1, 2]]).values()],
  ['a toJSON that throws', { toJSON: raise }],
];
const ranButUnsent = expect.stringMatching(/tool ran.*cannot be sent/);

it.each(ARRIVES)('sends the data of %s, as a result and as progress', async (_, value, plain) => {
  const { result, events } = await exchange({ run: () => of(value, value) });
  expect(result).toEqual({ content: JSON.stringify(plain) });
  expect(events.find(({ type }) => type === 'tool_progress').progress).toEqual(plain);
});

it.each([...UNSENDABLE, ['a function', raise], ['a symbol', Symbol()]])(
  'says of %s that the tool ran, and does not call it a failure',
  async (_, value) => expect((await exchange({ run: () => value })).result).toEqual({ content: ranButUnsent }),
);

it('keeps the data beside a part that cannot be sent', async () => {
  const { result } = await exchange({ run: () => ({ id: 7, pending: Promise.resolve() }) });
  expect(JSON.parse(result.content)).toEqual({ id: 7, pending: ranButUnsent });
});

it.each([...ARRIVES, ...UNSENDABLE, ['nothing', undefined]])(
  'keeps every event plain JSON with %s in a block or in progress',
  async (_, value) => {
    const { result, events } = await exchange({ run: () => of(value, [{ ...textBlock('Hi'), extra: value }]) });
    expect(result.is_error).toBeUndefined();
    const ours = events.filter(({ type }) => type.startsWith('tool_'));
    expect(JSON.parse(JSON.stringify(ours))).toEqual(ours);
    expect(JSON.stringify(ours)).not.toContain('"extra":{}');
  },
);

it.each([
  ['text that is a number', { type: 'text', text: 7 }],
  ['text that is a Set', { type: 'text', text: new Set('a') }],
  ['an image whose data is a Buffer', { type: 'image', source: { type: 'base64', data: Buffer.from('a') } }],
])('sends %s as data, since the API would refuse the block', async (_, block) =>
  expect((await exchange({ run: () => [block] })).result).toEqual({ content: expect.stringMatching(/^\[\{"type"/) }),
);

it('reports progress as it was at the time', async () => {
  async function* run() {
    const tally = { done: 0 };
    for (; tally.done < 3; tally.done++) yield tally;
  }
  const { events } = await exchange({ run });
  expect(events.flatMap(({ progress }) => progress?.done ?? [])).toEqual([0, 1]);
});
