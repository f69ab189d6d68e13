import { createTransport, finalText, stream, type Transport, type TransportOptions } from 'claude-rx';
import { reply } from 'claude-rx/testing';
import { OAuth2Client } from 'google-auth-library';
import { crc32 } from 'node:zlib';
import { lastValueFrom } from 'rxjs';
import { expect, it } from 'vitest';
import { bedrock, foundry } from './cloud-options.js';
import { signedBedrock, vertex } from './cloud-sdks.js';
import { KEY, refuses, request, standIn, streams, toSse } from './support.js';

const ask = (transport: Transport) => lastValueFrom(stream(transport, request).pipe(finalText()));

/** What would go out, taken by a `fetch` that connects to nothing. */
async function sentWith(options: TransportOptions) {
  const sent: Request[] = [];
  const fetch: typeof globalThis.fetch = async (url, init) => {
    sent.push(new Request(url, init));
    return new Response(toSse(reply('Hello')), { headers: { 'content-type': 'text/event-stream' } });
  };
  expect(await ask(createTransport({ ...options, fetch }))).toBe('Hello');
  const [{ url, headers }] = sent;
  return { url, key: headers.get('x-api-key'), bearer: headers.get('authorization') };
}

const uint32 = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
const withChecksum = (...parts: Buffer[]) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);

/** One event as a frame of `application/vnd.amazon.eventstream`. */
function toFrame(event: object): Buffer {
  const header = (name: string, value: string) =>
    String.fromCharCode(name.length) + name + String.fromCharCode(7, 0, value.length) + value;
  const headers = Buffer.from(header(':message-type', 'event') + header(':event-type', 'chunk'));
  const payload = Buffer.from(JSON.stringify({ bytes: btoa(JSON.stringify(event)) }));
  return withChecksum(
    withChecksum(uint32(16 + headers.length + payload.length), uint32(headers.length)),
    headers,
    payload,
  );
}

it('sends a Bedrock key to Mantle as a bearer token', async () => {
  const url = 'https://bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages';
  expect(await sentWith(bedrock('eu-west-1', KEY))).toEqual({ url, key: null, bearer: `Bearer ${KEY}` });
});

it('sends Foundry a key, or an Entra token', async () => {
  const url = 'https://example.services.ai.azure.com/anthropic/v1/messages';
  expect(await sentWith(foundry('example', KEY))).toEqual({ url, key: KEY, bearer: null });
  expect(await sentWith(foundry('example', async () => 'entra'))).toEqual({ url, key: null, bearer: 'Bearer entra' });
});

it('speaks to Vertex through its SDK, and retries a 429', async () => {
  const { url, seen } = await standIn(refuses(429, 'rate_limit_error'), streams(reply('Hello')));
  const authClient = new OAuth2Client({ credentials: { access_token: KEY } });
  expect(await ask(vertex('shop', 'global', { baseURL: `${url}/v1`, authClient }))).toBe('Hello');
  expect(seen[1]).toMatchObject({
    path: '/v1/projects/shop/locations/global/publishers/anthropic/models/first:streamRawPredict',
    headers: { authorization: `Bearer ${KEY}` },
    body: { messages: request.messages, stream: true, anthropic_version: expect.any(String) },
  });
});

it('signs a request to Bedrock through its SDK, and reads the frames', async () => {
  const providerChainResolver = async () => async () => ({ accessKeyId: 'dummy', secretAccessKey: KEY });
  const frames = Buffer.concat(reply('Hello').map(toFrame));
  const { url, seen } = await standIn((response) =>
    response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' }).end(frames),
  );
  expect(await ask(signedBedrock('eu-west-1', { baseURL: url, providerChainResolver }))).toBe('Hello');
  expect(seen[0].path).toBe('/model/first/invoke-with-response-stream');
  expect(seen[0].headers.authorization).toMatch(/^AWS4-HMAC-SHA256 Credential=dummy\/\d+\/eu-west-1\/bedrock\//);
});
