// The floor: the seven points on Node's own HTTP client, with no retries, limits or checks.
const url = `${process.env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com'}/v1/messages`;
const { request } = url.startsWith('https:') ? require('node:https') : require('node:http');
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
  const result = { type: 'tool_result', tool_use_id: id };
  try {
    const content = new Date().toLocaleString('sv', { timeZone: input.timezone, timeZoneName: 'longOffset' });
    return { ...result, content };
  } catch (error) {
    return { ...result, content: error.message, is_error: true };
  }
}

function send(messages) {
  const body = JSON.stringify({ model: 'claude-opus-5-5', max_tokens: 32000, stream: true, messages, tools });
  request(url, { method: 'POST', headers }, (response) => receive(response, messages)).end(body);
}

function receive(response, messages) {
  const content = [];
  let [rest, json, stopReason] = ['', '', ''];

  function fold({ type, index, content_block, delta }) {
    const block = content[index];
    if (type === 'content_block_start') [content[index], json] = [content_block, ''];
    else if (type === 'content_block_stop' && json) block.input = JSON.parse(json);
    else if (type === 'message_delta') stopReason = delta.stop_reason;
    else if (delta?.type === 'input_json_delta') json += delta.partial_json;
    else if (delta?.type === 'thinking_delta') block.thinking += delta.thinking;
    else if (delta?.type === 'signature_delta') block.signature = delta.signature;
    else if (delta?.type === 'text_delta') {
      block.text += delta.text;
      process.stdout.write(delta.text);
    }
  }

  response.setEncoding('utf8').on('data', (chunk) => {
    rest += chunk;
    if (response.statusCode >= 300) return;
    const lines = rest.split('\n');
    rest = lines.pop();
    for (const line of lines) if (line.startsWith('data:')) fold(JSON.parse(line.slice(5)));
  });
  response.on('end', () => {
    if (response.statusCode >= 300) {
      console.error(JSON.parse(rest).error.message);
      process.exit(1);
    }
    if (content.some((block) => block.text)) process.stdout.write('\n');
    if (stopReason !== 'tool_use') return;
    const results = content.filter((block) => block.type === 'tool_use').map(answer);
    // The socket is free for the next request only once this event is over.
    setImmediate(send, [...messages, { role: 'assistant', content }, { role: 'user', content: results }]);
  });
}

send([{ role: 'user', content: require('node:fs').readFileSync(0, 'utf8') }]);
