import { openSync } from 'node:fs';
import type { Interface } from 'node:readline';
import type { ReadStream, WriteStream } from 'node:tty';
import { firstValueFrom, timer } from 'rxjs';
import type { ChatOptions, ToolCall } from '../node.js';
import { endLine, harmless, note } from './screen.js';

interface Device {
  readonly input: ReadStream;
  readonly output: WriteStream;
}

/** Long enough for the terminal to hand over what it holds. */
const TYPE_AHEAD_MS = 50;

/**
 * Asks about each call in turn, through the chat's `reader` or else the terminal itself. With neither, denies.
 * What was typed before a question is no answer to it.
 */
export function askOnTerminal(reader?: Interface): ChatOptions['approve'] {
  // Opened once: under Bun, a terminal that was closed still takes the next line.
  let device: Device | undefined;
  const ask = async ({ name, input }: ToolCall, signal: AbortSignal): Promise<boolean> => {
    if (signal.aborted) return false;
    if (!reader) device ??= openTerminal();
    const terminal = reader ?? (device && (await readAfresh(device)));
    if (!terminal) {
      note(`claude-rx: Denied ${name}: there is no terminal to ask on.`);
      return false;
    }
    const typed = reader ? takeLine(reader) : '';
    const answer = await question(terminal, harmless(`Run ${name} ${JSON.stringify(input)}? [y/N] `), signal);
    if (!reader) terminal.close();
    if (typed) terminal.write(typed);
    return /^y(es)?$/i.test(answer.trim());
  };
  let last = Promise.resolve(false);
  return (call, { signal }) => (last = last.then(() => ask(call, signal)).catch(() => false));
}

/** Empties the line that is being typed, and returns what it held. */
export function takeLine(reader: Interface): string {
  const { line } = reader;
  if (line) for (const name of ['e', 'u']) reader.write(null, { ctrl: true, name });
  return line;
}

function question(terminal: Interface, query: string, signal: AbortSignal): Promise<string> {
  endLine();
  return new Promise((resolve) => {
    const finish = (answer = ''): void => {
      terminal.off('close', finish);
      resolve(answer);
    };
    if (signal.aborted) return finish();
    signal.addEventListener('abort', () => finish());
    terminal.once('close', finish).question(query, { signal }, finish);
  });
}

/** Stdin may be a pipe, and stderr a file, so the terminal is opened by name. */
function openTerminal(): Device | undefined {
  // Not imported, because a plain run would pay for loading it.
  const { ReadStream, WriteStream } = process.getBuiltinModule('node:tty');
  const [inName, outName] =
    process.platform === 'win32' ? ['\\\\.\\CONIN$', '\\\\.\\CONOUT$'] : ['/dev/tty', '/dev/tty'];
  try {
    return { input: new ReadStream(openSync(inName, 'r+')), output: new WriteStream(openSync(outName, 'r+')) };
  } catch {
    return undefined;
  }
}

/** Discards what was typed so far, and reads lines from here on. */
async function readAfresh({ input, output }: Device): Promise<Interface> {
  // Only in raw mode does a terminal give up a line that has not been entered yet.
  input.setRawMode(true).resume();
  await firstValueFrom(timer(TYPE_AHEAD_MS));
  input.setRawMode(false);
  return process.getBuiltinModule('node:readline').createInterface({ input, output, terminal: false });
}
