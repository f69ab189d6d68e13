// Runs the client, compiled and uncompiled, against synthetic replies on loopback.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';

export const KEY = 'sk-ant-dummy';

/** The command of each form of the client. */
export const CLIENTS = {
  compiled: [join(import.meta.dirname, '../dist/client')],
  uncompiled: [process.execPath, join(import.meta.dirname, '../client.ts')],
};

/** A whole reply, as server-sent events. A text block's text comes as one delta. */
export function reply(blocks, stop_reason) {
  const eventsOf = (block, index) => [
    { type: 'content_block_start', index, content_block: block.text ? { ...block, text: '' } : block },
    ...(block.text ? [{ type: 'content_block_delta', index, delta: { type: 'text_delta', text: block.text } }] : []),
  ];
  const events = [...blocks.flatMap(eventsOf), { type: 'message_delta', delta: { stop_reason } }];
  return events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
}

export const saying = (words) => reply([{ type: 'text', text: words }], 'end_turn');

/** Runs a command against a new server. Each of `replies` is a body, or a function that writes the response. */
export async function run(
  [program, ...args],
  { replies = [saying('Done.')], tls, host = 'localhost', env, prompt = 'Hello' } = {},
) {
  const requests = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', async (request, response) => {
    const next = replies[requests.push(await json(request)) - 1];
    if (typeof next === 'function') next(response);
    else response.end(next);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `${tls ? 'https' : 'http'}://${host}:${server.address().port}`;
  const variables = { PATH: process.env.PATH, ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: url, ...env };
  const child = spawn(program, args, { env: variables, timeout: 60_000 });
  child.stdin.on('error', () => {}).end(prompt);
  try {
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    return { stdout, stderr, code, requests };
  } finally {
    server.close().closeAllConnections();
  }
}
