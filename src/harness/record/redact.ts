// Local servers take keys such as "x" or "test", which are no secret and occur in ordinary text.
const SHORTEST_SECRET = 8;

/** `text` without the key. */
export function redact(text: string, key: string): string {
  return key.length < SHORTEST_SECRET ? text : text.replaceAll(key, '[redacted]');
}

/** Decodes a body chunk by chunk, without the key. A character or a key that a chunk cuts moves to the next one. */
export async function* redactedText(body: AsyncIterable<Uint8Array>, key: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  let held = '';
  for await (const bytes of body) {
    const text = redact(held + decoder.decode(bytes, { stream: true }), key);
    let cut = Math.max(0, text.length - key.length + 1);
    while (!key.startsWith(text.slice(cut))) cut += 1;
    held = text.slice(cut);
    if (cut > 0) yield text.slice(0, cut);
  }
  const rest = held + decoder.decode();
  if (rest) yield rest;
}
