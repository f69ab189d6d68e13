// Programs that compile against the first release, and so must compile against every later one. Add, but never edit.
import {
  accumulate,
  chat,
  converse,
  defineTool,
  ofType,
  reduce,
  stream,
  text,
  toMessages,
  type ChatRequest,
  type ClaudeEvent,
  type ContentBlock,
  type EventOf,
  type InputBlock,
  type Message,
  type MessageRequest,
  type State,
  type Transport,
  type TransportEvent,
  type Turn,
  type Usage,
} from 'claude-rx';
import { outline, reply, scriptedTransport, thinking, toolCall } from 'claude-rx/testing';
import { filter, from, map, of, tap, type Observable } from 'rxjs';

declare const config: Record<string, unknown>;
declare const anyText: string;
declare const anyObject: object;
declare const message: Message;
declare const block: ContentBlock;
declare const usage: Usage;
declare const state: State;
declare const event$: Observable<ClaudeEvent>;
const messages: Turn[] = [{ role: 'user', content: 'Hi' }];

// A request in a variable, whose literals have widened to `string`.
const widened = {
  model: anyText,
  max_tokens: 100,
  messages,
  system: [{ type: 'text', text: 'Be brief', cache_control: { type: 'ephemeral' } }],
  thinking: { type: 'enabled', budget_tokens: 1024 },
  tool_choice: { type: 'auto' },
  output_config: { effort: 'low', format: { type: 'json_schema', schema: {} } },
  cache_control: { type: 'ephemeral', ttl: '1h' },
  service_tier: 'auto',
  speed: 'fast',
  tools: [{ type: 'web_search_20250305', name: 'web_search' }, anyObject],
};
stream(transport, widened);
converse(transport, widened);
chat(transport, widened);

// Fields and values that no type names, and values of no known type.
export const requests: MessageRequest[] = [
  { ...widened, new_field: 1, thinking: { type: 'new', depth: 3 }, service_tier: 'new', metadata: { team: 'a' } },
  { ...widened, tool_choice: { type: 'auto', new_field: true }, output_config: { effort: 7, task_budget: {} } },
  { ...widened, thinking: config.thinking, temperature: config.temperature, stop_sequences: config.stops },
  { ...widened, metadata: config, container: anyObject, tool_choice: null, top_k: undefined },
  { ...widened, tools: [{ name: 'clock', input_schema: config.schema, new_field: 1 }, { type: 'new' }] },
  { ...config, model: 'new', max_tokens: 1, messages: [] },
];
interface OwnRequest extends MessageRequest {
  readonly thinking?: { readonly mode: 'deep' };
}
declare const ownRequest: OwnRequest;
stream(transport, ownRequest);

// Blocks that are sent.
interface OwnBlock {
  type: 'own';
  size: number;
}
declare const ownBlock: OwnBlock;
export const blocks: InputBlock[] = [
  ownBlock,
  block,
  { type: anyText },
  { type: 'new', size: 1 },
  { type: 'text', text: config.text, cache_control: config.cache },
  { type: 'image', source: { type: 'new', media_type: anyText } },
];
export const texts = blocks.map((each) => ('text' in each && typeof each.text === 'string' ? each.text : each.type));
of(blocks).pipe(chat(transport, { model: 'any', max_tokens: 1 }));

// Reading a request.
export const history: readonly Turn[] = request.messages;
export const sizes = request.messages.map(({ content }) => content.length);
export const kinds = request.messages.map(({ content }) =>
  typeof content === 'string' ? [] : content.map(({ type }) => type),
);
export const names = request.tools?.map((tool) => ('name' in tool ? tool.name : undefined));
export const prices: Record<MessageRequest['model'], number> = { any: 1 };
export const newField: unknown = request.new_field;
export const budget = (request.thinking as { budget_tokens: number } | undefined)?.budget_tokens;
export const warmer = typeof request.temperature === 'number' ? request.temperature + 0.1 : 1;
export const earlier = ({ messages = [] }: ChatRequest): readonly Turn[] => messages;
converse(transport, request, {
  tools: [defineTool({ name: 'clock', run: ({ zone }) => zone, strict: true })],
  prepare: (sent, { turn }) => ({ ...sent, messages: sent.messages.slice(-turn), tool_choice: { type: anyText } }),
});
export const forwarded = (...all: Parameters<typeof stream>) => stream(...all);

// Reading a reply.
interface Searches {
  web_search_requests: number;
  new_requests: number;
}
interface Refusal {
  type: 'refusal';
  recommended_model: string;
}
interface SearchResult {
  url: string;
}
export const reason: string | null | undefined = message.stop_reason;
export const isNewReason = message.stop_reason === 'new_reason' || state.reason === 'new_reason';
export const searches = [usage.server_tool_use as Searches, usage.cache_creation as Record<string, number>];
export const refusal = message.stop_details as Refusal | null;
export const unnamed: unknown[] = [message.new_field, usage.new_count, block.new_field];
export const isNewBlock = (block.type as string) === 'new' || block.type === 'new_tool_result';
export function describe(block: ContentBlock): unknown {
  switch (block.type) {
    case 'text':
      return block.citations?.map((citation) => [citation.url as string, citation.new_field]);
    case 'tool_use':
    case 'server_tool_use':
      return [block.name.length, block.input.city, Object.keys(block.input)];
    case 'web_search_tool_result':
      return (block.content as SearchResult[]).map(({ url }) => url);
    case 'image':
      return (block.source as { data: string }).data;
    default:
      return block.type;
  }
}
export const icons: Record<ContentBlock['type'], string> = {
  text: '',
  thinking: '',
  redacted_thinking: '',
  tool_use: '',
  server_tool_use: '',
  mcp_tool_use: '',
  tool_result: '',
  image: '',
  document: '',
  compaction: '',
  fallback: '',
};
export function piece({ delta }: EventOf<'content_block_delta'>): unknown {
  switch (delta.type) {
    case 'text_delta':
    case 'thinking_delta':
    case 'signature_delta':
    case 'input_json_delta':
    case 'compaction_delta':
      return delta;
    case 'citations_delta':
      return delta.citation.new_field;
    default:
      return delta satisfies never;
  }
}
event$.pipe(
  ofType('done'),
  filter(({ reason }) => reason === 'new_reason'),
);
event$.pipe(
  ofType('message_delta'),
  map(({ delta }) => delta.new_field),
);
event$.pipe(
  accumulate(),
  map((last) => stream(transport, { ...request, messages: toMessages(last) })),
);

// Writing a reply, as a test or a gateway does.
export const written: Message = {
  role: 'assistant',
  stop_reason: anyText,
  stop_details: { type: 'new', new_field: 1 },
  usage: { ...config, service_tier: anyText, server_tool_use: { new_requests: 1 }, cache_creation: config },
  content: [
    { type: 'text', text: '', citations: [config, { type: 'new', page: 1 }] },
    { type: 'redacted_thinking' },
    { type: 'new_tool_result', content: 1 },
    { type: 'image', source: config.source },
    { type: 'document', source: { type: anyText } },
  ],
};

// Transports of one's own, and wrappers that read what passes.
const own: TransportEvent[] = [
  { type: 'message_start', message },
  { type: 'content_block_start', index: 0, content_block: block },
  { type: 'content_block_delta', index: 0, delta: { type: 'citations_delta', citation: config } },
  { type: 'message_delta', delta: { stop_reason: anyText, new_field: 1 }, usage },
];
export const ownTransport: Transport = () => from(own);
export const logged: Transport = (sent) =>
  transport(sent).pipe(
    tap((event) => {
      if (event.type === 'message_start') console.log(event.message satisfies Message, event.message.new_field);
      if (event.type === 'message_delta') console.log(event.usage?.output_tokens?.toFixed(), event.delta.new_field);
      if (event.type !== 'content_block_start') return;
      if (event.content_block.type === 'tool_use') console.log(event.content_block.input.city);
      describe(event.content_block);
    }),
  );
export const raw$: Observable<TransportEvent> = transport(request);
raw$.pipe(
  filter((event) => event.type !== 'error'),
  text(),
);
raw$.pipe(map((event) => reduce(state, event)));

// The test kit.
const call = toolCall('clock', anyObject, 'toolu_1');
const events = reply('Hi', ['a', 'b'], thinking('Hm'), call, { block }, { stop_reason: anyText });
export const scriptedEvents: ClaudeEvent[] = events;
export const calls = ['a', 'b'].map((name) => toolCall(name));
export const replies = ['a', 'b'].map((said) => reply(said));
const scripted = scriptedTransport(events, of(events), from(own));
export const lastSent: Turn | undefined = scripted.requests[0]?.messages.at(-1);
export const label$: Observable<string> = event$.pipe(outline('tool_end', 'done'));
const types: ClaudeEvent['type'][] = ['retry'];
event$.pipe(outline(...types));
