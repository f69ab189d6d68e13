import type { Citation, ContentBlock, Ending, Message, Usage } from './messages.js';

/** An addition to the block that is being written. */
export type Delta =
  | { readonly type: 'text_delta'; readonly text: string }
  | { readonly type: 'citations_delta'; readonly citation: Citation }
  | { readonly type: 'thinking_delta'; readonly thinking: string }
  | { readonly type: 'signature_delta'; readonly signature: string }
  | { readonly type: 'input_json_delta'; readonly partial_json: string }
  | { readonly type: 'compaction_delta'; readonly content: string | null; readonly encrypted_content?: string | null };

/**
 * The API's events. The union lists only known types, so that `type` narrows it. At run time, events of other types
 * pass through too.
 */
export type ApiEvent =
  | { readonly type: 'message_start'; readonly message: Message }
  | { readonly type: 'content_block_start'; readonly index: number; readonly content_block: ContentBlock }
  | { readonly type: 'content_block_delta'; readonly index: number; readonly delta: Delta; readonly replayed?: boolean }
  | { readonly type: 'content_block_stop'; readonly index: number; readonly incomplete?: boolean }
  | {
      readonly type: 'message_delta';
      readonly delta: Ending;
      readonly usage?: Usage;
      readonly context_management?: unknown;
      readonly input_transformations?: unknown;
    }
  | { readonly type: 'message_stop' }
  | { readonly type: 'ping' };
