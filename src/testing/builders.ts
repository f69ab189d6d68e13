import type { ClaudeError } from '../protocol/errors.js';
import type { ApiEvent, Delta } from '../protocol/api-events.js';
import type { ContentBlock } from '../protocol/messages.js';
import { httpError } from '../transport/http-error.js';

/** One block of a reply: how it starts, and the deltas that fill it. */
export interface Part {
  readonly block: ContentBlock;
  readonly deltas?: readonly Delta[];
}

/** A call of a client tool. Its id is `toolu_` and the name, so give one when a reply calls a tool twice. */
export function toolCall(name: string, input: object = {}, id = `toolu_${name}`): Part {
  const deltas = [{ type: 'input_json_delta', partial_json: JSON.stringify(input) } as const];
  return { block: { type: 'tool_use', id, name, input: {} }, deltas };
}

/** A thinking block with the signature `signature`. */
export function thinking(thought: string): Part {
  return {
    block: { type: 'thinking', thinking: '', signature: '' },
    deltas: [
      { type: 'thinking_delta', thinking: thought },
      { type: 'signature_delta', signature: 'signature' },
    ],
  };
}

/**
 * The events of one whole reply, `msg_test`, which uses 10 input and 5 output tokens. A string is a text block, and an
 * array of strings is one in several deltas. It stops with `tool_use` or `end_turn` unless given a `{ stop_reason }`.
 */
export function reply(
  ...contents: (string | readonly string[] | Part | { readonly stop_reason: string })[]
): ApiEvent[] {
  const given = contents.map((item) => (typeof item === 'string' || 'length' in item ? textPart([item].flat()) : item));
  const parts = given.filter((item) => 'block' in item);
  const natural = parts.some(({ block }) => block.type === 'tool_use') ? 'tool_use' : 'end_turn';
  const delta = given.find((item) => 'stop_reason' in item) ?? { stop_reason: natural };
  const message = { id: 'msg_test', type: 'message', role: 'assistant', model: 'claude-test', content: [] } as const;
  return [
    {
      type: 'message_start',
      message: { ...message, stop_reason: null, usage: { input_tokens: 10, output_tokens: 1 } },
    },
    ...parts.flatMap(({ block, deltas = [] }, index): ApiEvent[] => [
      { type: 'content_block_start', index, content_block: block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta }) as const),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta, usage: { output_tokens: 5 } },
    { type: 'message_stop' },
  ];
}

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  409: 'conflict_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** The error that a real transport raises for this status, with the request id `req_test`. */
export function apiError(status: number, options: { message?: string; retryAfterMs?: number } = {}): ClaudeError {
  const type = ERROR_TYPES[status] ?? (status < 500 ? 'invalid_request_error' : 'api_error');
  const { message = type, retryAfterMs = '' } = options;
  const headers = { 'request-id': 'req_test', 'retry-after-ms': String(retryAfterMs) };
  return httpError({ status, headers }, JSON.stringify({ error: { type, message } }));
}

function textPart(pieces: readonly string[]): Part {
  return { block: { type: 'text', text: '' }, deltas: pieces.map((text) => ({ type: 'text_delta', text })) };
}
