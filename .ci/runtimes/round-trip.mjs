// What each runtime runs: a conversation with one call of a tool.
import { converse, createTransport, localTime, text } from 'claude-rx';
import { lastValueFrom, toArray } from 'rxjs';

export async function roundTrip(baseUrl) {
  const transport = createTransport({ apiKey: 'dummy', baseUrl });
  const request = { model: 'any', max_tokens: 100, messages: [{ role: 'user', content: 'What time is it?' }] };
  const pieces = await lastValueFrom(converse(transport, request, { tools: [localTime] }).pipe(text(), toArray()));
  return pieces.join('');
}
