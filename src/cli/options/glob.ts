import { existsSync, statSync } from 'node:fs';
import { extname } from 'node:path';
import type { parseArgs } from 'node:util';
import { wrongUse } from '../failure.js';
import { note } from '../screen.js';

type Token = NonNullable<ReturnType<typeof parseArgs>['tokens']>[number];

/**
 * The shell turns `-a *.ts` into one value and further arguments. This tells those files from the words of the prompt.
 * If that cannot be done for certain, it throws an error with a command that is clear.
 */
export function gatherAttachments(tokens: readonly Token[]): { attach: string[]; words: string[] } {
  const attach: string[][] = [];
  const words: string[] = [];
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at]!;
    if (token.kind === 'positional') words.push(token.value);
    if (token.kind !== 'option' || token.name !== 'attach') continue;
    const following = leadingWords(tokens.slice(at + 1));
    const names = following.slice(0, countFiles(following));
    const prompt = following.slice(names.length);
    const verdict = judge(token.value!, names, prompt, tokens[at + 1 + following.length]?.kind === 'option-terminator');
    if (verdict === 'unclear') throw unclear(token.value!, names, prompt);
    const more = verdict === 'files' ? names : [];
    attach.push(more.length > 0 ? [token.value!, ...more].filter(isNoFolder) : [token.value!]);
    at += more.length;
  }
  return { attach: attach.flat(), words };
}

function leadingWords(tokens: readonly Token[]): string[] {
  const end = tokens.findIndex(({ kind }) => kind !== 'positional');
  return tokens.slice(0, end < 0 ? undefined : end).map((token) => (token as { value: string }).value);
}

function countFiles(words: readonly string[]): number {
  const end = words.findIndex((word) => !existsSync(word));
  return end < 0 ? words.length : end;
}

/** What the existing `names` after the value `first` are, given the `prompt` and any `--` that follow them. */
function judge(first: string, names: string[], prompt: string[], terminated: boolean): 'files' | 'words' | 'unclear' {
  const last = names.at(-1);
  if (last === undefined) return 'words';
  const endIsMarked = prompt[0] === undefined ? terminated : /\s/.test(prompt[0]);
  if (endIsMarked || (looksLikePath(last) && (prompt.length <= 1 || extname(last) === extname(first)))) return 'files';
  // A prompt may well start with a word such as "test" that also names a folder.
  return names.length === 1 && !looksLikePath(last) ? 'words' : 'unclear';
}

/** The advice leaves out the other flags, since a header or a proxy's URL may hold a credential. */
function unclear(first: string, names: string[], prompt: string[]): Error {
  const files = names.slice(0, names.findLastIndex(looksLikePath) + 1);
  const command = ['claude-rx', '-a', first, ...files, '--', ...names.slice(files.length), ...prompt].map(quote);
  return wrongUse(`Is ${names.at(-1)} a file or a part of the prompt? Put -- before the prompt: ${command.join(' ')}`);
}

const looksLikePath = (word: string): boolean => /[./\\]/.test(word);

function isNoFolder(path: string): boolean {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder) note(`claude-rx: Left out the folder ${path}.`);
  return !isFolder;
}

const quote = (word: string): string => (/^[\w./=:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
