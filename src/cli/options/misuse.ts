import { parseArgs } from 'node:util';
import type { ClaudeError } from '../../node.js';
import { causeOf, wrongUse } from '../failure.js';
import type { Token } from './glob.js';
import { allFlags, FLAGS } from './table.js';

const QUOTE_IT = 'If it is part of the prompt, put the prompt in quotes, or -- before it.';

/** The error for arguments that `parseArgs` refused, with the likely remedy. */
export function explainMisuse(args: string[], thrown: unknown): ClaudeError {
  const { tokens } = parseArgs({ args, options: FLAGS, strict: false, tokens: true });
  const unknown = tokens.find((token) => token.kind === 'option' && !Object.hasOwn(FLAGS, token.name));
  if (!unknown) return wrongUse(`${causeOf(thrown).replace(/\.$/, '')}. See claude-rx --help.`);
  // What follows an = may be a credential.
  const typed = args[unknown.index]!.replace(/=.*/s, '');
  const guess = suggestFlag(typed);
  const inPrompt = /\s/.test(typed) || tokens.some(({ kind, index }) => kind === 'positional' && index < unknown.index);
  const asPrompt = /\s/.test(typed) ? 'Put -- before such a prompt.' : QUOTE_IT;
  const advice = [guess, (inPrompt || !guess) && asPrompt, !inPrompt && !guess && 'See claude-rx --help.'];
  return wrongUse([`Unknown option '${typed}'.`, ...advice].filter(Boolean).join(' '));
}

/** Throws for `what does grep -c do`, which would lose a word and send the rest into another conversation. */
export function refuseFlagInSentence(tokens: readonly Token[]): void {
  const isWord = (token?: Token): boolean => token?.kind === 'positional' && !/\s/.test(token.value);
  for (const [at, token] of tokens.entries()) {
    const isInSentence = isWord(tokens[at - 1]) && isWord(tokens[at + 1]);
    if (isInSentence && token.kind === 'option' && ['-c', '-x'].includes(token.rawName)) {
      throw wrongUse(`'${token.rawName}' stands between two words. ${QUOTE_IT} If it is a flag, put it first.`);
    }
  }
}

/** A question that names the flag nearest to `typed`, if one is near. */
export function suggestFlag(typed: string): string | undefined {
  const word = typed.replace(/^-+/, '').toLowerCase();
  if (word.length < 3 || word.length > 30) return undefined;
  const ranked = allFlags().map(({ name }) => ({ name, edits: name.startsWith(word) ? 1 : distance(word, name) }));
  const [nearest] = ranked.filter(({ edits }) => edits <= (word.length > 4 ? 2 : 1)).sort((a, b) => a.edits - b.edits);
  return nearest && `Did you mean --${nearest.name}?`;
}

/** How many letters must be added, dropped or replaced to turn one word into the other. */
function distance(one: string, other: string): number {
  let above = [...Array(other.length + 1).keys()];
  for (const [at, letter] of [...one].entries()) {
    const row = [at + 1];
    for (let column = 0; column < other.length; column++) {
      const replacing = above[column]! + (letter === other[column] ? 0 : 1);
      row.push(Math.min(replacing, above[column + 1]! + 1, row[column]! + 1));
    }
    above = row;
  }
  return above.at(-1)!;
}
