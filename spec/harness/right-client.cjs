// A client that is right on the seven points and on every fault scenario. The specs make variants of it by replacing
// passages. It shares no code with claude-rx, and differs from it where it may: it never retries, for one.
const { readFileSync } = require('node:fs');
const { request } = require('node:http');

const key = process.env.ANTHROPIC_API_KEY.trim();
const url = `${process.env.ANTHROPIC_BASE_URL.replace(/\/$/, '')}/v1/messages`;
const headers = { 'x-api-key': key, 'anthropic-version': '2023-06-01', 'content-type': 'application/json' };
const tools = [{ name: 'local_time', input_schema: { type: 'object', properties: { timezone: { type: 'string' } } } }];
const print = (text) => process.stdout.write(text);

function timeIn(timeZone, now = new Date()) {
  return now.toLocaleString('sv', { timeZone, timeZoneName: 'longOffset' });
}

function answer({ id, name, input }) {
  const result = { type: 'tool_result', tool_use_id: id };
  try {
    if (name !== 'local_time') throw new Error('no such tool');
    return { ...result, content: timeIn(input.timezone ?? '') };
  } catch (error) {
    return { ...result, content: error.message, is_error: true };
  }
}

async function post(messages) {
  const body = JSON.stringify({ model: 'claude-opus-5-5', max_tokens: 32000, stream: true, messages, tools });
  const response = await new Promise((resolve, reject) => {
    request(url, { method: 'POST', headers }, resolve).on('error', reject).end(body);
  });
  response.setEncoding('utf8');
  if (response.statusCode < 300) return response;
  const raw = (await response.take(9).toArray()).join('');
  throw new Error(raw.startsWith('{') ? JSON.parse(raw).error.message : `HTTP ${response.statusCode}`);
}

async function* eventsOf(response) {
  let [rest, data] = ['', []];
  for await (const chunk of response) {
    const lines = (rest + chunk).split(/\r\n?|\n/);
    rest = lines.pop();
    if (rest.length > 2e6) throw new Error('a line is too long');
    for (const line of lines) {
      if (line.startsWith('data:')) data.push(line.slice(5));
      else if (line === '' && data.length > 0) yield JSON.parse(data.splice(0).join('\n'));
    }
  }
}

async function receive(response) {
  const blocks = [];
  const inputs = [];
  let [stop, held] = [undefined, ''];
  for await (const event of eventsOf(response)) {
    const { type, index, delta } = event;
    if (type === 'error') throw new Error(event.error.message);
    if (type === 'message_stop') break;
    if (type === 'message_delta') stop = delta.stop_reason;
    if (type === 'content_block_start') blocks[index] = event.content_block;
    if (delta?.type === 'input_json_delta') inputs[index] = (inputs[index] ?? '') + delta.partial_json;
    if (delta?.type === 'thinking_delta') blocks[index].thinking += delta.thinking;
    if (delta?.type === 'signature_delta') blocks[index].signature = delta.signature;
    if (delta?.type === 'text_delta') {
      blocks[index].text += delta.text;
      const text = held + delta.text;
      held = /[\ud800-\udbff]$/.exec(text)?.[0] ?? '';
      print(text.slice(0, text.length - held.length));
    }
  }
  if (blocks.some((block) => block.text)) print('\n');
  if (!stop) throw new Error('the reply was cut short');
  const whole = blocks.map((block, at) => (inputs[at] ? { ...block, input: JSON.parse(inputs[at]) } : block));
  return { stop, content: whole.filter((block) => block.text !== '') };
}

async function converse(prompt) {
  const messages = [{ role: 'user', content: prompt }];
  for (let round = 0; round < 25; round += 1) {
    const { stop, content } = await receive(await post(messages));
    const calls = content.filter((block) => block.type === 'tool_use');
    if (stop !== 'tool_use' && stop !== 'end_turn') throw new Error(`stopped for ${stop}`);
    if (calls.length === 0) return;
    messages.push({ role: 'assistant', content }, { role: 'user', content: calls.map(answer) });
  }
  throw new Error('too many rounds');
}

converse(readFileSync(0, 'utf8')).catch((error) => {
  console.error(error.message.replaceAll(key, '***'));
  process.exitCode = 1;
});
