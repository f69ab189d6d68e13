// A minimal Claude client that compiles to native code. The prompt comes from stdin, the answer streams to stdout,
// and the model may call one tool. A turn is: post -> read -> splitLines -> parseEvents -> collect -> assemble.
import { existsSync, readFileSync, statSync, writeSync } from 'node:fs';
import * as http from 'node:http';
import * as https from 'node:https';
import { StringDecoder } from 'node:string_decoder';

/** Blocks stay untyped, because a compiled cast drops the fields that its type does not name. */
type Json = Record<string, unknown>;
type Message = { role: string; content: Json[] };
type Block = { index: string; start: Json; deltas: Json[] };
type Reply = { blocks: Block[]; stopReason: string };

const API_KEY = (process.env.ANTHROPIC_API_KEY ?? '').trim();
const BASE_URL = (process.env.ANTHROPIC_BASE_URL?.trim() || 'https://api.anthropic.com').replace(/(\/v1)?\/*$/, '');
const ZONE_FOLDER = process.env.TZDIR || '/usr/share/zoneinfo';
const MODEL = 'claude-opus-5-5';
const MAX_TURNS = 20;
const MAX_RESPONSE_MB = 16;
const MAX_SILENCE_SECONDS = 300;
const LOCAL_TIME = {
  name: 'local_time',
  description: 'The date, the 24-hour time and the UTC offset in an IANA time zone, such as Europe/London.',
  input_schema: { type: 'object', properties: { timezone: { type: 'string' } }, required: ['timezone'] },
};

async function converse(prompt: string): Promise<void> {
  if (!/^[!-~]+$/.test(API_KEY)) fail('Set ANTHROPIC_API_KEY to your API key.');
  if (!/^https?:\/\/\S+$/.test(BASE_URL)) fail('ANTHROPIC_BASE_URL must be an http:// or https:// URL.');
  if (!prompt.trim()) fail('The prompt is empty. Give it on stdin.');
  const messages: Message[] = [{ role: 'user', content: [{ type: 'text', text: prompt }] }];
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const { blocks, stopReason } = await ask(messages);
    // The API rejects blank text blocks. Every other block goes back whole.
    const content = blocks.map(assemble).filter((block) => block.type !== 'text' || text(block.text).trim() !== '');
    const calls = content.filter((block) => block.type === 'tool_use');
    if (content.some((block) => block.type === 'text')) print('\n');
    if (!stopReason) fail('The reply was cut short.');
    if (!['end_turn', 'tool_use', 'pause_turn'].includes(stopReason)) fail(`The reply stopped early: ${stopReason}.`);
    if (calls.length === 0 && stopReason !== 'pause_turn') return;
    messages.push({ role: 'assistant', content });
    if (calls.length > 0) messages.push({ role: 'user', content: calls.map(runTool) });
  }
  fail(`The model had not finished after ${MAX_TURNS} turns.`);
}

function ask(messages: Message[]): Promise<Reply> {
  const reply: Reply = { blocks: [], stopReason: '' };
  return new Promise((resolve) => {
    // Compiled, a response does not wait for its listeners, so no `await` may come between `post` and `read`.
    post(messages, (response) => {
      const onEvent = (event: Json): void => {
        collect(reply, event);
        if (event.type === 'message_stop') response.destroy(); // A gateway may keep the body open.
      };
      if (response.statusCode === 200) read(response, splitLines(parseEvents(onEvent)), () => resolve(reply));
      else reportStatus(response);
    });
  });
}

/** Follows no redirect, so the key goes to one server only. */
function post(messages: Message[], onResponse: (response: http.IncomingMessage) => void): void {
  const url = new URL(`${BASE_URL}/v1/messages`);
  const isSecure = url.protocol === 'https:';
  const send = isSecure ? https.request : http.request;
  const request = send({
    method: 'POST',
    hostname: url.hostname,
    port: Number(url.port) || (isSecure ? 443 : 80),
    path: url.pathname,
    headers: { 'x-api-key': API_KEY, 'anthropic-version': '2023-06-01', 'content-type': 'application/json' },
    timeout: MAX_SILENCE_SECONDS * 1000,
  });
  request.on('response', onResponse);
  request.on('timeout', () => fail(`${url.host} sent nothing for ${MAX_SILENCE_SECONDS} seconds.`));
  request.on('error', (error) => fail(`The request to ${url.host} failed: ${error.message}`));
  request.end(JSON.stringify({ model: MODEL, max_tokens: 32_000, stream: true, messages, tools: [LOCAL_TIME] }));
}

/** Passes on the body as text. `onEnd` is also called when it breaks off, which a missing stop reason then shows. */
function read(response: http.IncomingMessage, onChunk: (chunk: string) => void, onEnd: () => void): void {
  const decoder = new StringDecoder('utf8');
  let size = 0;
  response.on('data', (bytes: Buffer) => {
    size += bytes.length;
    if (size > MAX_RESPONSE_MB * 1e6) fail(`The response is larger than ${MAX_RESPONSE_MB} MB.`);
    onChunk(decoder.write(bytes));
  });
  response.on('error', onEnd);
  response.on('close', onEnd);
}

function reportStatus(response: http.IncomingMessage): void {
  const chunks: string[] = [];
  const report = (): void => fail(`HTTP ${response.statusCode}: ${errorMessage(parseObject(chunks.join('')))}`);
  read(response, (chunk) => chunks.push(chunk), report);
}

/** A chunk may end inside a line, or between the CR and the LF that end one. */
function splitLines(onLine: (line: string) => void): (chunk: string) => void {
  let unfinished = '';
  let endedInCr = false;
  return (chunk) => {
    const parts = chunk.slice(endedInCr && chunk.startsWith('\n') ? 1 : 0).split(/\r\n?|\n/);
    endedInCr = chunk.endsWith('\r');
    parts[0] = unfinished + parts[0];
    unfinished = parts.pop() ?? '';
    for (const line of parts) onLine(line);
  };
}

/** A server-sent event is the `data:` lines before a blank line. Some gateways end the stream with `[DONE]`. */
function parseEvents(onEvent: (event: Json) => void): (line: string) => void {
  const dataLines: string[] = [];
  return (line) => {
    if (line.startsWith('data:')) dataLines.push(line.slice('data:'.length));
    if (line !== '') return;
    const data = dataLines.splice(0).join('\n').trim();
    if (data !== '' && data !== '[DONE]') onEvent(parseObject(data));
  };
}

function collect(reply: Reply, event: Json): void {
  const index = String(event.index);
  const delta = object(event.delta);
  if (!text(event.type)) fail('The reply holds a malformed event.');
  if (event.type === 'error') fail(errorMessage(event));
  if (event.type === 'message_delta') reply.stopReason = text(delta.stop_reason) || reply.stopReason;
  if (event.type === 'content_block_start')
    reply.blocks.push({ index, start: object(event.content_block), deltas: [] });
  if (event.type === 'content_block_delta') reply.blocks.findLast((block) => block.index === index)?.deltas.push(delta);
  if (delta.type === 'text_delta') print(text(delta.text));
}

/** Each delta holds the next piece of one of its block's fields. */
function assemble({ start, deltas }: Block): Json {
  const block: Json = { ...start };
  for (const field of ['text', 'thinking', 'signature', 'partial_json']) {
    const joined = deltas.map((delta) => text(delta[field])).join('');
    if (joined && field === 'partial_json') block.input = parseObject(joined);
    else if (joined) block[field] = text(start[field]) + joined;
  }
  return block;
}

function runTool(call: Json): Json {
  try {
    if (call.name !== LOCAL_TIME.name) throw new Error(`The only tool is ${LOCAL_TIME.name}.`);
    return { type: 'tool_result', tool_use_id: call.id, content: localTime(text(object(call.input).timezone)) };
  } catch (error) {
    return { type: 'tool_result', tool_use_id: call.id, content: String(error), is_error: true };
  }
}

/** The compiled client has no `Intl`, so it reads the system's zone files. Times and offsets are in seconds. */
function localTime(zone: string): string {
  const path = `${ZONE_FOLDER}/${zone}`;
  // With no dot, a name cannot leave the folder. The capital rules out `localtime`, `posix/` and `right/`.
  const isZone = /^[A-Z][\w+-]*(\/[\w+-]+)*$/.test(zone) && existsSync(path) && statSync(path).isFile();
  const file = isZone ? readFileSync(path) : Buffer.alloc(0);
  if (file.indexOf('TZif') !== 0) throw new Error('This system has no such zone. Give a name like Europe/London.');
  const now = Math.floor(Date.now() / 1000);
  const offset = offsetByTable(now, file);
  const clock = new Date((now + offset) * 1000).toISOString().slice(0, 19);
  return `${clock}${offset < 0 ? '-' : '+'}${new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16)}`;
}

/** RFC 9636: after the second header come the times of the changes, the type of each, and the types' offsets. */
function offsetByTable(now: number, file: Buffer): number {
  const header = file.indexOf('TZif', 4);
  const count = file.readUInt32BE(header + 32);
  const times = header + 44;
  const timeAt = (position: number): number => file.readInt32BE(position) * 2 ** 32 + file.readUInt32BE(position + 4);
  let passed = 0;
  while (passed < count && timeAt(times + passed * 8) <= now) passed++;
  if (passed === count) return offsetByRule(now, file.toString('latin1').split('\n').at(-2) ?? '');
  const type = passed === 0 ? 0 : file.readUInt8(times + count * 8 + passed - 1);
  return file.readInt32BE(times + count * 9 + type * 6);
}

/** The file's last line, such as `CET-1CEST,M3.5.0,M10.5.0/3`, rules after the table. Its offsets count westwards. */
function offsetByRule(now: number, rule: string): number {
  if (!/^[^,]+(,M[^,]+,M[^,]+)?$/.test(rule)) throw new Error('The file of this zone has an unsupported rule.');
  const [names, start = '', end = ''] = rule.split(',');
  const [, standardText, daylightText = ''] = names.split(/<.*?>|[A-Za-z]+/);
  const standard = -seconds(standardText);
  if (!start) return standard;
  const daylight = daylightText ? -seconds(daylightText) : standard + 3600;
  const year = new Date(now * 1000).getUTCFullYear();
  const hasStarted = now >= timeOfChange(year, start) - standard;
  const hasEnded = now >= timeOfChange(year, end) - daylight;
  const spansNewYear = timeOfChange(year, start) > timeOfChange(year, end);
  return (spansNewYear ? hasStarted || !hasEnded : hasStarted && !hasEnded) ? daylight : standard;
}

/** `M10.5.0/3` is month 10, week 5 (the last), weekday 0 (Sunday), at 03:00 local time. */
function timeOfChange(year: number, change: string): number {
  const [date, time = '2'] = change.slice(1).split('/');
  const [month, week, weekday] = date.split('.').map((part) => Number(part));
  const weekStart = week === 5 ? Date.UTC(year, month, -6) : Date.UTC(year, month - 1, week * 7 - 6);
  const days = (weekday - new Date(weekStart).getUTCDay() + 7) % 7;
  return weekStart / 1000 + days * 86_400 + seconds(time);
}

function seconds(time: string): number {
  const [hours, minutes = '0'] = time.split(':');
  return Number(hours) * 3600 + Number(minutes) * (time.startsWith('-') ? -60 : 60);
}

const text = (value: unknown): string => (typeof value === 'string' ? value : '');
const isObject = (value: unknown): boolean => typeof value === 'object' && value !== null && !Array.isArray(value);
const object = (value: unknown): Json => (isObject(value) ? (value as Json) : {});
const errorMessage = (body: Json): string => text(object(body.error).message) || 'The server gave no reason.';
const withoutControls = (output: string): string => output.replace(/[^\P{Cc}\n\t]/gu, '');

/** Not `process.stdout.write`: compiled, that loses text in silence when the disk is full. */
function print(output: string): void {
  const bytes = Buffer.from(process.stdout.isTTY ? withoutControls(output) : output);
  let sent = 0;
  while (sent < bytes.length) {
    try {
      sent += writeSync(1, bytes, sent, bytes.length - sent);
    } catch (error) {
      if (String(error).includes('EPIPE')) process.exit(141); // As SIGPIPE ends a program that writes to `head`.
      if (!String(error).includes('EAGAIN')) fail(`The answer cannot be written. ${String(error)}`);
    }
  }
}

function parseObject(json: string): Json {
  try {
    return object(JSON.parse(json));
  } catch {
    return {};
  }
}

function fail(message: string): void {
  console.error(API_KEY ? withoutControls(message).split(API_KEY).join('[redacted]') : message);
  process.exit(1);
}

try {
  await converse(readFileSync(0, 'utf8'));
} catch (error) {
  fail(String(error));
}
