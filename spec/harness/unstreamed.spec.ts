import { startReplay } from '../../src/harness/replay.js';
import { LONDON, post, recording } from './support.js';

const start = {
  type: 'message_start',
  message: { id: 'msg_1', content: [], usage: { input_tokens: 7, output_tokens: 1 } },
};
const open = (index, content_block) => ({ type: 'content_block_start', index, content_block });
const delta = (index, type, fields) => ({ type: 'content_block_delta', index, delta: { type, ...fields } });

async function ask(dir, stream, read = async (response) => [response.status, await response.json()]) {
  const server = await startReplay({ dir, speed: 0 });
  return post(server.url, { stream })
    .then(read)
    .finally(() => server.close());
}

const only = (events) => new Map([['turn1', recording(events)]]);

describe('a replay that is asked for no stream', () => {
  it.each([false, undefined])('sends JSON when stream is %s', async (stream) => {
    const read = async (response) => [response.headers.get('content-type'), (await response.json()).stop_reason];
    expect(await ask(LONDON, stream, read)).toEqual(['application/json', 'tool_use']);
  });

  it('sends the whole message', async () => {
    const events = [
      start,
      open(0, { type: 'thinking', thinking: '', signature: '' }),
      delta(0, 'thinking_delta', { thinking: 'Hm' }),
      delta(0, 'signature_delta', { signature: 'sig' }),
      open(1, { type: 'text', text: '' }),
      delta(1, 'citations_delta', { citation: { url: 'u' } }),
      ...['One', ' two'].map((text) => delta(1, 'text_delta', { text })),
      open(2, { type: 'tool_use', id: 'a', input: {} }),
      ...['{"n"', ':1}'].map((partial_json) => delta(2, 'input_json_delta', { partial_json })),
      open(3, { type: 'tool_use', id: 'b', input: {} }),
      delta(3, 'input_json_delta', { partial_json: '' }),
      { type: 'message_delta', delta: { stop_reason: 'tool_use' }, usage: { input_tokens: null, output_tokens: 9 } },
    ];
    const content = [
      { type: 'thinking', thinking: 'Hm', signature: 'sig' },
      { type: 'text', text: 'One two', citations: [{ url: 'u' }] },
      { type: 'tool_use', id: 'a', input: { n: 1 } },
      { type: 'tool_use', id: 'b', input: {} },
    ];
    const usage = { input_tokens: 7, output_tokens: 9 };
    expect(await ask(only(events), false)).toEqual([200, { id: 'msg_1', content, stop_reason: 'tool_use', usage }]);
  });

  it('turns an error event into an error response', async () => {
    const error = { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } };
    expect(await ask(only([start, error]), false)).toEqual([529, error]);
  });

  it('breaks the connection for a reply that was cut', () =>
    expect(ask(only([start]), false)).rejects.toThrow('terminated'));
});
