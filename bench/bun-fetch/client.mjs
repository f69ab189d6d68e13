// The seven points on the runtime's own fetch, with no retries, limits or checks: what the executable's runtime costs.
const url = `${process.env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com'}/v1/messages`;
const headers = {
  'x-api-key': process.env.ANTHROPIC_API_KEY,
  'anthropic-version': '2023-06-01',
  'content-type': 'application/json',
};
const tools = [
  {
    name: 'local_time',
    description: 'The current date and time in an IANA time zone.',
    input_schema: { type: 'object', properties: { timezone: { type: 'string' } }, required: ['timezone'] },
  },
];

function answer({ id, input }) {
  try {
    const content = new Date().toLocaleString('en-GB', { timeZone: input.timezone, timeZoneName: 'longOffset' });
    return { type: 'tool_result', tool_use_id: id, content };
  } catch (error) {
    return { type: 'tool_result', tool_use_id: id, content: error.message, is_error: true };
  }
}

async function* eventsOf(body) {
  let rest = '';
  for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    yield* lines.filter((line) => line.startsWith('data:')).map((line) => JSON.parse(line.slice(5)));
  }
}

const { readFileSync, writeSync } = process.getBuiltinModule('node:fs');
const messages = [{ role: 'user', content: readFileSync(0, 'utf8') }];
for (;;) {
  const body = JSON.stringify({ model: 'claude-opus-5-5', max_tokens: 32000, stream: true, messages, tools });
  const response = await fetch(url, { method: 'POST', headers, body });
  if (!response.ok) {
    console.error((await response.json()).error.message);
    process.exit(1);
  }
  const content = [];
  let [json, stopReason] = ['', ''];
  for await (const { type, index, content_block, delta } of eventsOf(response.body)) {
    const block = content[index];
    if (type === 'content_block_start') [content[index], json] = [content_block, ''];
    else if (type === 'content_block_stop' && json) block.input = JSON.parse(json);
    else if (type === 'message_delta') stopReason = delta.stop_reason;
    else if (delta?.type === 'input_json_delta') json += delta.partial_json;
    else if (delta?.type === 'thinking_delta') block.thinking += delta.thinking;
    else if (delta?.type === 'signature_delta') block.signature = delta.signature;
    else if (delta?.type === 'text_delta') {
      block.text += delta.text;
      writeSync(1, delta.text);
    }
  }
  if (content.some((block) => block.text)) writeSync(1, '\n');
  if (stopReason !== 'tool_use') break;
  const results = content.filter((block) => block.type === 'tool_use').map(answer);
  messages.push({ role: 'assistant', content }, { role: 'user', content: results });
}
