import { initialState, reduce } from '../../src/index.js';
import { reduce as reduceOnServer } from '../../src/state/reduce.js';
import { reply, thinking, toolCall } from '../../src/testing/index.js';

// With BROWSER_BUILD set, `reduce` is that of dist/browser, while `reduceOnServer` is always that of the source.
it("goes on in a page from a server's state, at any event of a reply", () => {
  const events = reply(thinking('Hm'), ['Once upon', ' a time'], toolCall('t', { n: 1 }, { deltas: 3 }));
  const whole = events.reduce(reduceOnServer, initialState);
  for (let cut = 0; cut < events.length; cut++) {
    const sent = JSON.parse(JSON.stringify(events.slice(0, cut).reduce(reduceOnServer, initialState)));
    expect(events.slice(cut).reduce(reduce, sent)).toEqual(whole);
  }
});
