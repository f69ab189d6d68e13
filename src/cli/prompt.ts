import { wrongUse } from './failure.js';
import { readAll, toText } from './files.js';
import type { Flags } from './flags.js';
import { note } from './screen.js';

const HINT_AFTER_MS = 2000;

/** Stdin and then the arguments. Stdin is read to its end unless it is a terminal or `-n` was given. */
export async function readPrompt({ words, 'no-stdin': skipStdin }: Flags): Promise<string> {
  const piped = skipStdin || process.stdin.isTTY ? '' : await readStdin(words !== '');
  const prompt = [piped, words].filter((part) => part.trim()).join('\n\n');
  if (!prompt) throw wrongUse('The prompt is empty. Give it as an argument or on stdin: echo "Hello" | claude-rx');
  return prompt;
}

async function readStdin(mayBeUnintended: boolean): Promise<string> {
  if (mayBeUnintended) {
    const hint = setTimeout(note, HINT_AFTER_MS, 'claude-rx: Waiting for stdin to end. Use -n to skip it.');
    process.stdin.once('data', () => clearTimeout(hint)).once('end', () => clearTimeout(hint));
  }
  return toText(await readAll(process.stdin, 'stdin'), 'The prompt on stdin');
}
