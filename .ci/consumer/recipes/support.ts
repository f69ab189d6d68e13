import type { ClaudeEvent, MessageRequest } from 'claude-rx';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { lastValueFrom, toArray, type Observable } from 'rxjs';
import { onTestFinished } from 'vitest';

export type Answer = (response: ServerResponse) => void;

export const KEY = 'dummy-key';
export const request: MessageRequest = { model: 'first', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] };

export const all = <Value>(value$: Observable<Value>): Promise<Value[]> => lastValueFrom(value$.pipe(toArray()));

/** `value` as it comes back from a database. */
export const stored = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

/** The URL of a loopback server that lasts as long as the test. */
export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A stand-in for the API, which gives each request the next of `answers`. */
export async function standIn(...answers: Answer[]) {
  const seen: {
    path: string | undefined;
    headers: IncomingHttpHeaders;
    body: MessageRequest;
    closed: Promise<unknown>;
  }[] = [];
  const url = await serve(async (incoming, response) => {
    const body = (await json(incoming)) as MessageRequest;
    seen.push({ path: incoming.url, headers: incoming.headers, body, closed: once(response, 'close') });
    answers[seen.length - 1](response);
  });
  return { url, seen };
}

export const toSse = (events: readonly { type: string }[]): string =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');

export function streams(events: readonly { type: string }[]): Answer {
  return (response) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(toSse(events));
}

/** Sends `events`, and then only pings. */
export function staysOpen(events: readonly ClaudeEvent[]): Answer {
  return (response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(toSse(events));
    const pings = setInterval(() => response.write(toSse([{ type: 'ping' }])), 20);
    response.on('close', () => clearInterval(pings));
  };
}

export function sendsJson(body: object): Answer {
  return (response) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function refuses(status: number, type: string): Answer {
  const body = JSON.stringify({ type: 'error', error: { type, message: 'Not now' } });
  return (response) =>
    response.writeHead(status, { 'content-type': 'application/json', 'retry-after-ms': '7' }).end(body);
}
