// A whole Claude client: the prompt comes from stdin, the answer streams to stdout, and the model may call one tool.
import { text } from 'node:stream/consumers';
import { concatMap, defer, endWith, filter, from, map, of, scan, switchMap, type Observable } from 'rxjs';
import { Agent, request } from 'undici';

type Pieces = Partial<Record<'text' | 'thinking' | 'signature' | 'partial_json', string>>;
type Block = Pieces & { type: string; id?: string; input?: { timezone?: string } };
type Message = { role: 'user' | 'assistant'; content: string | object[] };
type StreamEvent =
  | { type: 'content_block_start'; content_block: Block }
  | { type: 'content_block_delta'; index: number; delta: Pieces & { type: string } }
  | { type: 'message_delta'; delta: { stop_reason: string } }
  | { type: 'error'; error: Error }
  | { type: 'message_stop' | 'body_end' };

/** A reply so far. `output` is what its latest event adds to stdout, and `shown` is what the earlier ones added. */
type Reply = { blocks: Block[]; shown: string; output: string; stop?: string; whole?: boolean; wantsTools?: boolean };

const LOCAL_TIME = {
  name: 'local_time',
  description: 'The date, the 24-hour time and the UTC offset in an IANA time zone, such as Europe/London.',
  input_schema: { type: 'object', properties: { timezone: { type: 'string' } }, required: ['timezone'] },
};
const BASE_URL = process.env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com';
// Left alone, undici opens a second connection for the second request.
const dispatcher = new Agent({ connections: 1 });

/** The text of the model's reply, and of every reply that its tool calls lead to. */
function converse(messages: Message[]): Observable<string> {
  return defer(() => post(messages)).pipe(
    switchMap(lines),
    filter((line) => line.startsWith('data:')),
    map((line) => JSON.parse(line.slice('data:'.length)) as StreamEvent),
    endWith({ type: 'body_end' } as const),
    scan(reduce, { blocks: [], shown: '', output: '' }),
    switchMap((reply) => (reply.wantsTools ? converse([...messages, echo(reply), results(reply)]) : of(reply.output))),
  );
}

async function post(messages: Message[]): Promise<AsyncIterable<Uint8Array>> {
  const key = process.env.ANTHROPIC_API_KEY;
  if (!key) throw new Error('Set ANTHROPIC_API_KEY to your API key.');
  const { statusCode, body } = await request(`${BASE_URL.replace(/\/$/, '')}/v1/messages`, {
    dispatcher,
    method: 'POST',
    headers: { 'x-api-key': key, 'anthropic-version': '2023-06-01', 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'claude-opus-5-5', max_tokens: 32_000, stream: true, messages, tools: [LOCAL_TIME] }),
  });
  if (statusCode < 300) return body;
  const failure = (await body.json().catch(() => ({}))) as { error?: Error };
  throw new Error(failure.error?.message ?? `The server answered with status ${statusCode}.`);
}

/** A chunk may end inside a character or a line: the decoder holds back the one, and `scan` the other. */
function lines(body: AsyncIterable<Uint8Array>): Observable<string> {
  const decoder = new TextDecoder();
  return from(body).pipe(
    map((bytes) => decoder.decode(bytes, { stream: true })),
    scan((previous, chunk) => (previous.at(-1) + chunk).split('\n'), ['']),
    concatMap((parts) => parts.slice(0, -1)),
  );
}

function reduce(previous: Reply, event: StreamEvent): Reply {
  const reply = { ...previous, shown: previous.shown + previous.output, output: '' };
  switch (event.type) {
    case 'content_block_start':
      return { ...reply, blocks: [...reply.blocks, event.content_block] };
    case 'content_block_delta': {
      const blocks = reply.blocks.map((block, index) => (index === event.index ? extend(block, event.delta) : block));
      return { ...reply, blocks, output: event.delta.type === 'text_delta' ? (event.delta.text ?? '') : '' };
    }
    case 'message_delta':
      return { ...reply, stop: event.delta.stop_reason };
    case 'message_stop':
      return { ...reply, whole: true, output: reply.shown && !reply.shown.endsWith('\n') ? '\n' : '' };
    case 'body_end':
      // Only now is the connection free for the next request.
      if (!reply.whole) throw new Error('The reply was cut short.');
      return { ...reply, wantsTools: reply.stop === 'tool_use' };
    case 'error':
      throw new Error(event.error.message);
    default:
      return reply;
  }
}

/** A delta holds the next piece of one of its block's fields. */
function extend(block: Block, delta: Pieces): Block {
  const field = (['text', 'thinking', 'signature', 'partial_json'] as const).find((name) => name in delta);
  return field ? { ...block, [field]: `${block[field] ?? ''}${delta[field]}` } : block;
}

/** The reply as the API wants it back: whole, thinking included, but for blank text, which it refuses. */
function echo({ blocks }: Reply): Message {
  return { role: 'assistant', content: blocks.filter((block) => block.text?.trim() !== '').map(withInput) };
}

function results({ blocks }: Reply): Message {
  return { role: 'user', content: blocks.filter((block) => block.type === 'tool_use').map(localTime) };
}

/** A call with no arguments streams no JSON, and keeps the empty input that it started with. */
function withInput({ partial_json: json, ...block }: Block): Block {
  return json ? { ...block, input: JSON.parse(json) as Block['input'] } : block;
}

function localTime(call: Block): object {
  try {
    // Swedish dates are ISO dates. With no zone at all, this would give the time of the machine.
    const options = { timeZone: withInput(call).input?.timezone ?? '', timeZoneName: 'longOffset' } as const;
    return { type: 'tool_result', tool_use_id: call.id, content: new Date().toLocaleString('sv', options) };
  } catch (error) {
    return { type: 'tool_result', tool_use_id: call.id, content: String(error), is_error: true };
  }
}

function fail(error: Error): void {
  console.error(error.message || error);
  process.exitCode = 1;
}

const answer$ = from(text(process.stdin)).pipe(switchMap((prompt) => converse([{ role: 'user', content: prompt }])));
answer$.subscribe({ next: (output) => process.stdout.write(output), error: fail });
