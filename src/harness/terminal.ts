/** `text` as one inert line: control and direction characters are spelled out, so a terminal obeys none of them. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** `text` in quotation marks, cut short if it is long. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 160 ? `${text.slice(0, 160)}…` : text);
}

/** Writes one line about the harness itself to stderr. */
export function say(message: string): void {
  process.stderr.write(`claude-rx-harness: ${printable(message)}\n`);
}

/** What went wrong, for any thrown value. A failed connection to several addresses has a code and no message. */
export function reasonOf(error: unknown): string {
  const { message, code } = Object(error) as { message?: string; code?: string };
  return message || code || String(error);
}
