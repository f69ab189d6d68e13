// The API's own objects, in its own spelling. Fields that are not named here are passed on too.
import type { GivenTurn, Message, MessageRequest } from '../protocol/messages.js';
import type { Open, OrOther } from '../protocol/open-types.js';

/** A request to count. `max_tokens` adds no token, so it may be left out. */
export type CountRequest = Pick<MessageRequest<GivenTurn>, 'model' | 'messages'> & Partial<MessageRequest<GivenTurn>>;

/** The API's estimate of a request's size. */
export interface TokenCount extends Open {
  readonly input_tokens: number;
  /** Beta: the size before `context_management` edited the history. */
  readonly context_management?: { readonly original_input_tokens: number } | null;
}

/** Whether a model has a feature. Some features have parts, such as `effort.max`. */
interface Capability {
  readonly supported: boolean;
}

type Capabilities<Name extends string> = { readonly [Feature in Name]?: Capability | null };

/** A model that the account can use. */
export interface Model extends Open {
  readonly type: 'model';
  readonly id: string;
  readonly display_name: string;
  readonly created_at: string;
  readonly lifecycle?: OrOther<'active' | 'deprecated' | 'retired'>;
  readonly retires_at?: string | null;
  readonly max_input_tokens?: number | null;
  readonly max_tokens?: number | null;
  readonly capabilities?: ModelCapabilities | null;
}

type ModelCapabilities = Open &
  Capabilities<'batch' | 'citations' | 'code_execution' | 'context_management' | 'image_input' | 'pdf_input'> &
  Capabilities<'async_tools' | 'server_tools' | 'structured_outputs'> & {
    readonly effort?: Capability & Capabilities<'low' | 'medium' | 'high' | 'xhigh' | 'max'>;
    readonly thinking?: Capability & {
      readonly types?: Capabilities<'adaptive' | 'enabled' | 'disabled' | 'between_tools'>;
    };
  };

/** A file that the API stores. A request refers to it by `id`. */
export interface FileMetadata extends Open {
  readonly type: 'file';
  readonly id: string;
  readonly filename: string;
  readonly mime_type: string;
  readonly size_bytes: number;
  readonly created_at: string;
  /** Whether `files.download` can get it. */
  readonly downloadable?: boolean;
  readonly expires_at?: string | null;
}

/** Confirms that a file was deleted. */
export interface DeletedFile extends Open {
  readonly type?: 'file_deleted';
  readonly id: string;
}

/** A chunk of a download. Spelt this way so that `new Blob(chunks)` compiles in every version of TypeScript. */
export type Bytes = ReturnType<Uint8Array['slice']>;

/** One request of a batch. */
export interface BatchRequest {
  /** Matches a result to its request. Unique in the batch: 1 to 64 letters, digits, `_` or `-`. */
  readonly custom_id: string;
  readonly params: MessageRequest<GivenTurn>;
}

/** A batch of requests. Its counts stay at `processing` until it has ended. */
export interface Batch extends Open {
  readonly type: 'message_batch';
  readonly id: string;
  readonly processing_status: OrOther<'in_progress' | 'canceling' | 'ended'>;
  readonly request_counts: Readonly<Record<'processing' | 'succeeded' | 'errored' | 'canceled' | 'expired', number>>;
  readonly created_at: string;
  readonly expires_at: string;
  readonly ended_at: string | null;
  readonly cancel_initiated_at: string | null;
  readonly archived_at: string | null;
  readonly results_url: string | null;
}

/** What became of one request of a batch. */
export interface BatchResult {
  readonly custom_id: string;
  readonly result:
    | { readonly type: 'succeeded'; readonly message: Message }
    | { readonly type: 'errored'; readonly error: ErrorResponse }
    | { readonly type: 'canceled' }
    | { readonly type: 'expired' };
}

/** The body that the request would have got outside a batch. */
interface ErrorResponse extends Open {
  readonly type: 'error';
  readonly error: Open & { readonly type: string; readonly message: string };
  readonly request_id?: string | null;
}
