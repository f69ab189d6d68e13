// Single events, for the replies that the kit's builders would never produce.
export const start = (message = {}) => ({ type: 'message_start', message: { content: [], ...message } });
export const open = (index, content_block) => ({ type: 'content_block_start', index, content_block });
export const delta = (index, fields) => ({ type: 'content_block_delta', index, delta: fields });
export const close = (index, fields = {}) => ({ type: 'content_block_stop', index, ...fields });
export const finish = (stop_reason, fields = {}) => [
  { type: 'message_delta', delta: { stop_reason, ...fields } },
  { type: 'message_stop' },
];

export const textBlock = (text = '') => ({ type: 'text', text });
export const words = (index, text) => delta(index, { type: 'text_delta', text });
export const json = (index, partial_json) => delta(index, { type: 'input_json_delta', partial_json });
export const call = (name, fields = {}) => ({ type: 'tool_use', id: `toolu_${name}`, name, input: {}, ...fields });

export const sse = (events) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
