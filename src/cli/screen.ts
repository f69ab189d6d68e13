// The one writer of stdout and stderr, which share a cursor when both are the terminal.
import { interval, type Subscription } from 'rxjs';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** The stream whose last line on the terminal is unfinished. */
let midLine: NodeJS.WriteStream | undefined;
let spinner: Subscription | undefined;

/** Spells out what a terminal would act on or reorder. Each character stands alone, so no split can hide one. */
export function harmless(text: string): string {
  return text.replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, (control) =>
    control === '\r' ? '' : `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Writes to stdout: byte for byte into a pipe or a file, harmless on a terminal. */
export function print(text: string): void {
  write(process.stdout, process.stdout.isTTY ? harmless(text) : text);
}

/** Writes running text to stderr. */
export function aside(text: string): void {
  write(process.stderr, harmless(text));
}

/** Writes one whole line to stderr. */
export function note(line: string): void {
  // The library keeps the key out of its errors, but a user's tool may not.
  const key = process.env.ANTHROPIC_API_KEY?.trim() ?? '';
  const redacted = key.length >= 8 ? line.replaceAll(key, '[redacted]') : line;
  endLine();
  aside(`${redacted.replace(/[\r\n]+/g, ' ')}\n`);
}

/** Moves to the start of a fresh line, with no spinner on it. */
export function endLine(): void {
  spinner?.unsubscribe();
  if (midLine) process.stderr.write('\n');
  midLine = undefined;
}

/** Shows a spinner on a terminal until anything else is written. */
export function spin(): void {
  if (!process.stderr.isTTY) return;
  endLine();
  spinner = interval(80).subscribe((tick) => process.stderr.write(`\r${FRAMES[tick % FRAMES.length]} `));
  spinner.add(() => process.stderr.write('\r\x1b[K'));
}

/** Resolves once all that was written has left the process. */
export async function drained(): Promise<void> {
  endLine();
  for (const stream of written) await new Promise((resolve) => stream.write('', resolve));
}

const written = new Set<NodeJS.WriteStream>();

function write(stream: NodeJS.WriteStream, text: string): void {
  spinner?.unsubscribe();
  written.add(stream);
  if (stream.isTTY || stream !== process.stdout) {
    if (midLine !== stream) endLine();
    midLine = text.endsWith('\n') ? undefined : stream;
  }
  stream.write(text);
}
