import { readFileSync } from 'node:fs';
import Anthropic from '@anthropic-ai/sdk';

// Left alone, the SDK sends a bearer token and a newer version than the specification asks for.
const client = new Anthropic({
  defaultHeaders: {
    authorization: null,
    'x-api-key': process.env.ANTHROPIC_API_KEY,
    'anthropic-version': '2023-06-01',
  },
});
const localTime = {
  name: 'local_time',
  description: 'The current date and time in an IANA time zone.',
  input_schema: { type: 'object', properties: { timezone: { type: 'string' } }, required: ['timezone'] },
};

function run(call) {
  try {
    const now = new Date().toLocaleString('sv', { timeZone: call.input.timezone, timeZoneName: 'longOffset' });
    return { type: 'tool_result', tool_use_id: call.id, content: now };
  } catch (error) {
    return { type: 'tool_result', tool_use_id: call.id, content: error.message, is_error: true };
  }
}

async function converse(messages) {
  for (;;) {
    const { content, stop_reason } = await client.messages
      .stream({ model: 'claude-opus-5-5', max_tokens: 32000, messages, tools: [localTime] })
      .on('text', (text) => process.stdout.write(text))
      .finalMessage();
    if (content.some((block) => block.text)) process.stdout.write('\n');
    if (stop_reason !== 'tool_use') return;
    const calls = content.filter((block) => block.type === 'tool_use');
    messages.push({ role: 'assistant', content }, { role: 'user', content: calls.map(run) });
  }
}

converse([{ role: 'user', content: readFileSync(0, 'utf8') }]).catch((error) => {
  console.error(error.error?.error?.message ?? error.message);
  process.exitCode = 1;
});
