// undici can encode a FormData only by loading its `fetch`, and then reports no progress. So we encode the one part.
import { asText, fieldsOf } from '../protocol/json.js';
import type { StreamedBody } from '../transport/exchange.js';

/** The name under which a file is stored. A `Blob` has none, and the API adds an extension to `unnamed` by itself. */
export function nameOf(file: Blob): string {
  // The name of Bun's file is its path.
  return asText(fieldsOf(file).name)?.split(/[\\/]/).pop() || 'unnamed';
}

/** The form that uploads `file`, with the value of its `content-type` header. The file is read as it is sent. */
export function multipart(file: Blob): { readonly type: string; readonly body: StreamedBody } {
  const boundary = `claude-rx-${crypto.randomUUID()}`;
  // The escaping that the HTML standard gives for a form.
  const name = nameOf(file).replace(/["\r\n]/g, encodeURIComponent);
  const encoder = new TextEncoder();
  const start = encoder.encode(
    `--${boundary}\r\n` +
      `Content-Disposition: form-data; name="file"; filename="${name}"\r\n` +
      `Content-Type: ${file.type || 'application/octet-stream'}\r\n\r\n`,
  );
  const end = encoder.encode(`\r\n--${boundary}--\r\n`);

  async function* chunks(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* file.stream() as unknown as AsyncIterable<Uint8Array>;
    yield end;
  }

  const size = start.length + file.size + end.length;
  return { type: `multipart/form-data; boundary=${boundary}`, body: { size, chunks: chunks() } };
}
