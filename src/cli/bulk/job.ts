import type { ChatRequest, InputBlock, MessageRequest } from '../../node.js';
import { readAttachments } from '../attachments.js';
import type { Flags } from '../flags.js';
import { readPrompt, toPrompt } from '../prompt.js';
import { readSchema, toRequest } from '../request.js';
import { promptDigest } from './results-format.js';
import { indexRows, rowsOf, type Row, type RowIndex } from './rows.js';

/** One prompt, and the rows that it is asked about. */
export interface Job {
  /** The digest of the prompt. */
  readonly prompt: string;
  readonly rows: RowIndex;
  readonly schema?: Record<string, unknown>;
  /** Streams the rows whose digests are `wanted`. */
  readonly read: (wanted: (digest: string) => boolean) => AsyncGenerator<Row>;
  readonly requestFor: (row: Row) => MessageRequest;
}

/** What every row's request begins with. */
interface Shared {
  readonly request: ChatRequest;
  readonly attachments: readonly InputBlock[];
}

/** Reads and checks all that the flags name, and every row of `path`. */
export async function readJob(flags: Flags, path: string): Promise<Job> {
  const schema = await readSchema(flags);
  const request = await toRequest(flags, {}, schema);
  const attachments = await readAttachments(flags.attach ?? []);
  const prompt = await readPrompt(flags);
  const rows = await indexRows(path);
  const contents = attachments.flatMap((block) => (block as { source?: { data: string } }).source?.data ?? []);
  const shared = flags.cache ? cacheShared({ request, attachments }) : { request, attachments };
  return {
    prompt: promptDigest({ model: request.model, system: request.system, attachments: contents, prompt, schema }),
    rows,
    schema,
    read: (wanted) => rowsOf(path, rows, wanted),
    requestFor: ({ json }) => ask(shared, `${json}\n\n${prompt}`),
  };
}

function ask({ request, attachments }: Shared, text: string): MessageRequest {
  return { ...request, messages: [{ role: 'user', content: toPrompt(attachments, text) }] };
}

/** Ends the cached part before the row. A cache that included the row would be written each time and never read. */
function cacheShared(shared: Shared): Shared {
  const { cache_control, ...request } = shared.request;
  const mark = (blocks: readonly InputBlock[]): InputBlock[] => blocks.with(-1, { ...blocks.at(-1)!, cache_control });
  const { attachments } = shared;
  if (attachments.length > 0) return { request, attachments: mark(attachments) };
  const system = typeof request.system === 'string' ? [{ type: 'text', text: request.system }] : request.system;
  return system?.length ? { request: { ...request, system: mark(system) }, attachments } : shared;
}
