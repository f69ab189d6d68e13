// Usage: node --expose-gc measure.mjs CLIENT URL REPLY SIZE. Prints one figure, taken in a fresh process.
import { createRequire } from 'node:module';

const [name, baseUrl, kind, size] = process.argv.slice(2);
const request = { model: `${kind} ${size}`, max_tokens: 1000, messages: [{ role: 'user', content: 'Go' }] };

/** Each client can measure a reply's `text`, follow a tool's partial `input`, and `open` a stream up to its first text. */
const CLIENTS = {
  async 'claude-rx'() {
    const { converse, createTransport, stream, text } = await import('claude-rx');
    const { partialInput } = await import('claude-rx/partial');
    const { lastValueFrom, reduce } = await import('rxjs');
    const transport = createTransport({ apiKey: 'dummy', baseUrl });
    const text$ = converse(transport, request).pipe(text());
    return {
      text: () => lastValueFrom(text$.pipe(reduce((length, piece) => length + piece.length, 0))),
      input: async () => (await lastValueFrom(stream(transport, request).pipe(partialInput()))).input,
      open: () => new Promise((next, error) => text$.subscribe({ next, error })),
    };
  },
  async sdk() {
    const { Anthropic } = createRequire(new URL('../sdk/', import.meta.url))('@anthropic-ai/sdk');
    const { messages } = new Anthropic({ apiKey: 'dummy', baseURL: baseUrl });
    return {
      text: async () => (await messages.stream(request).finalText()).length,
      async input() {
        let latest;
        await messages
          .stream(request)
          .on('inputJson', (_, snapshot) => (latest = snapshot))
          .done();
        return latest;
      },
      open: () => new Promise((resolve, reject) => messages.stream(request).on('text', resolve).on('error', reject)),
    };
  },
};

async function milliseconds(client) {
  // Unmeasured, so that neither client is timed while it loads its HTTP stack or is being compiled.
  if (kind === 'deltas') await client.text();
  const start = performance.now();
  const result = await (kind === 'input' ? client.input() : client.text());
  const elapsed = performance.now() - start;
  const received = kind === 'input' ? JSON.stringify(result).length : result;
  if (received < 0.95 * size) throw new Error(`${name} read too little: ${received} characters`);
  return elapsed;
}

async function kilobytesForEachStream(client) {
  const resident = () => (globalThis.gc(), process.memoryUsage.rss());
  // The first stream pays for what a client loads once.
  await client.open();
  const before = resident();
  await Promise.all(Array.from({ length: size }, client.open));
  return (resident() - before) / size / 1000;
}

const figure = await (kind === 'open' ? kilobytesForEachStream : milliseconds)(await CLIENTS[name]());
process.stdout.write(String(figure), () => process.exit());
