import { lastValueFrom, toArray } from 'rxjs';
import { converse } from '../../src/index.js';
import { reply, scriptedTransport, toolCall } from '../../src/testing/index.js';
import { request } from './marbles.js';

/** One call of the tool `t`, and what came of it. */
export async function exchange(tool, { part = toolCall('t'), ...options } = {}) {
  const transport = scriptedTransport(reply(part), reply('Done'));
  const event$ = converse(transport, request, { tools: [{ name: 't', ...tool }], ...options });
  const events = await lastValueFrom(event$.pipe(toArray()));
  const { tools, messages } = transport.requests[1];
  const { type, tool_use_id, ...result } = messages[2].content[0];
  return { declared: tools[0], echoed: messages[1].content[0], result, events };
}

export const failure = (text) => ({ is_error: true, content: expect.stringContaining(text) });
