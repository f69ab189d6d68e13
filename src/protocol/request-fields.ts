import type { Suggested } from './open-types.js';

/** Marks the end of a prefix that the API should cache. */
export type CacheControl = { readonly type: 'ephemeral'; readonly ttl?: '5m' | '1h' };

/** The declaration of a client tool in a request. */
export type ToolDeclaration = {
  readonly name: string;
  readonly description?: string;
  readonly input_schema: object;
  /** Makes every input match the schema. */
  readonly strict?: boolean;
  /** Streams an input as it is written, so it may turn out not to be JSON. */
  readonly eager_input_streaming?: boolean;
  readonly input_examples?: readonly object[];
  /** Keeps the tool out of the prompt until a tool search finds it. */
  readonly defer_loading?: boolean;
  readonly allowed_callers?: readonly string[];
  readonly cache_control?: CacheControl;
};

type ThinkingDisplay = 'summarized' | 'omitted';

type Thinking =
  | { readonly type: 'adaptive'; readonly display?: ThinkingDisplay }
  | { readonly type: 'enabled'; readonly budget_tokens: number; readonly display?: ThinkingDisplay }
  | { readonly type: 'disabled' | 'between_tools' };

type ToolChoice =
  | { readonly type: 'auto' | 'any'; readonly disable_parallel_tool_use?: boolean }
  | { readonly type: 'tool'; readonly name: string; readonly disable_parallel_tool_use?: boolean }
  | { readonly type: 'none' };

type OutputConfig = {
  readonly effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max';
  readonly format?: { readonly type: 'json_schema'; readonly schema: object };
};

type Container = {
  readonly id?: string;
  readonly skills?: readonly {
    readonly type: 'anthropic' | 'custom';
    readonly skill_id: string;
    readonly version?: string;
  }[];
};

/** The stable fields of a request that are passed on as they are. */
export interface RequestSettings {
  /** Caches the prompt up to its last block. */
  readonly cache_control?: Suggested<CacheControl>;
  /** Where code runs: a container's id, or its skills too. `converse` carries the id from turn to turn. */
  readonly container?: Suggested<string | Container>;
  /** Asks why the cache of an earlier reply was missed. */
  readonly diagnostics?: Suggested<{ readonly previous_message_id?: string | null }>;
  /** The region in which the model runs. */
  readonly inference_geo?: Suggested<string>;
  /** `user_id` is an opaque id of your user, never a name or an address. */
  readonly metadata?: Suggested<{ readonly user_id?: string }>;
  /** How hard the model works, and the schema of its answer. */
  readonly output_config?: Suggested<OutputConfig>;
  /** Whether priority capacity may be used. */
  readonly service_tier?: Suggested<'auto' | 'standard_only'>;
  /** `fast` costs more, and only some models have it. */
  readonly speed?: Suggested<'standard' | 'fast'>;
  /** Texts that end the reply, with the reason `stop_sequence`. */
  readonly stop_sequences?: Suggested<readonly string[]>;
  /** From 0 to 1. Models from 4.7 on reject all but the default. */
  readonly temperature?: Suggested<number>;
  /** Whether the model reasons first, and whether that is shown. Each model accepts only some types. */
  readonly thinking?: Suggested<Thinking>;
  /** Whether the model may, must or must not call a tool. Some models reject `any` and `tool`. */
  readonly tool_choice?: Suggested<ToolChoice>;
  /** Samples from this many of the likeliest tokens. Models from 4.7 on reject it. */
  readonly top_k?: Suggested<number>;
  /** Samples from the likeliest tokens up to this probability. Models from 4.7 on reject all but the default. */
  readonly top_p?: Suggested<number>;
}
