// One process of the benchmark: asks all its requests at once when told to, and reports how many got no answer.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { lastValueFrom } from 'rxjs';
import { paced } from '../../dist/esm/bulk/index.js';
import { createTransport, stream } from '../../dist/esm/node.js';

const [client, url, count, characters] = process.argv.slice(2);
const apiKey = 'dummy-key';

const CLIENTS = {
  'claude-rx': () => {
    const transport = paced(createTransport({ apiKey, baseUrl: url }));
    return (request) => lastValueFrom(stream(transport, request));
  },
  sdk: () => {
    const { Anthropic } = createRequire(new URL('../sdk/', import.meta.url))('@anthropic-ai/sdk');
    const sdk = new Anthropic({ apiKey, baseURL: url });
    return (request) => sdk.messages.stream(request).finalMessage();
  },
};

const ask = CLIENTS[client]();
const requests = Array.from({ length: Number(count) }, (_, at) => {
  // From a fifth of the mean length to nearly twice it, in no order.
  const length = Number(characters) * (0.2 + ((at * 7) % 17) / 10);
  return {
    model: 'claude-mock',
    max_tokens: 4096,
    messages: [{ role: 'user', content: `${at}\n`.padEnd(length, 'x') }],
  };
});

process.send('ready');
await once(process, 'message');
const outcomes = await Promise.allSettled(requests.map(ask));
process.send(outcomes.filter(({ status }) => status === 'rejected').length, () => process.exit());
