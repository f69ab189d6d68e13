import { readFileSync } from 'node:fs';
import { createAnthropic } from '@ai-sdk/anthropic';
import { isLoopFinished, streamText, tool, TypeValidationError } from 'ai';
import { z } from 'zod';

const anthropic = createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL || 'https://api.anthropic.com'}/v1` });

const result = streamText({
  model: anthropic('claude-opus-5-5'),
  maxOutputTokens: 32000,
  prompt: readFileSync(0, 'utf8'),
  tools: {
    local_time: tool({
      description: 'The current date and time in an IANA time zone.',
      inputSchema: z.object({ timezone: z.string() }),
      execute: ({ timezone }) => new Date().toLocaleString('sv', { timeZone: timezone, timeZoneName: 'longOffset' }),
    }),
  },
  stopWhen: isLoopFinished(),
  onError({ error }) {
    // This is how the SDK reports an event that it does not know, which the specification allows anywhere.
    if (TypeValidationError.isInstance(error)) return;
    console.error(error.message);
    process.exitCode = 1;
  },
});

let printed = false;
for await (const part of result.fullStream) {
  if (part.type === 'text-delta') {
    process.stdout.write(part.text);
    printed = true;
  } else if (part.type === 'finish-step' && printed) {
    process.stdout.write('\n');
    printed = false;
  }
}
