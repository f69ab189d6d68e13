// The mends for a rejection that does not say what is wrong. docs/errors.md lists them for users.
import type { ErrorJson } from '../../protocol/errors.js';
import { fieldsOf, isString } from '../../protocol/json.js';
import type { MessageRequest } from '../../protocol/messages.js';
import { answersCalls, clientCalls, type History } from '../../state/history.js';
import { fileIdOf, locateBlocks } from './copy.js';
import { allOf, correct, dropContainer, leaveOut, resultText, shorten, type Mend, type Picks } from './mends.js';

const isThinking: Picks = ({ block }) => block.type.endsWith('thinking');
const isMedia: Picks = ({ block }) => block.type === 'image' || block.type === 'document';
const isResult: Picks = ({ block }) => block.type === 'tool_result';
const isUnansweredPrompt: Picks = ({ isPrompt, isNew }) => isPrompt && isNew;
/** Blocks that only the server which wrote them can read: cited text, and the calls and results of its own tools. */
const isServerData: Picks = ({ block }) => Array.isArray(block.citations) || block.type.includes('_tool_');

/** Leaves out the blocks of these kinds, except in this run's prompt, which a guess never changes. */
const without = (...kinds: Picks[]): Mend =>
  leaveOut((located) => !located.isAsked && kinds.some((picks) => picks(located)));
const withoutNew = (picks: Picks): Mend => without((located) => located.isNew && picks(located));

/** Shortens the longest tool result, and any that is over half as long. */
const shortenLongest: Mend = (copy) => {
  const longest = locateBlocks(copy).reduce((most, { block }) => Math.max(most, resultText(block).length), 0);
  return shorten(({ block }) => resultText(block).length > longest / 2)(copy);
};

/** The guesses to try after an error, ordered from the smallest loss to the largest. */
export function guessesAfter({ status }: ErrorJson, { container, messages }: MessageRequest): Mend[] {
  const namesContainer = isString(fieldsOf(container).id ?? container) && messages.length > 1;
  const containerGuess = namesContainer ? [dropContainer] : [];
  if (status === 500) return containerGuess;
  if (status === 404) return [...containerGuess, without(({ block }) => isString(fileIdOf(block)))];
  return [
    correct,
    ...containerGuess,
    allOf(correct, without(isThinking)),
    withoutNew(isMedia),
    shortenLongest,
    without(isMedia),
    withoutNew(isResult),
    without(isServerData),
    without(isUnansweredPrompt),
    allOf(correct, without(isThinking, isResult, isMedia, isServerData, isUnansweredPrompt)),
  ];
}

/**
 * The guesses to try after the stop reason `refusal`, which the API repeats for as long as its cause is in the history.
 * There are none if the history ends in tool results and not in a new prompt, so such a refusal ends the run.
 */
export function guessesAfterRefusal(history: History): Mend[] {
  if (answersCalls(history)) return [];
  const lastAnswer = history.findLastIndex((turn) => turn.role === 'assistant' && clientCalls(turn).length === 0);
  const unfinishedPrompts = without(({ isPrompt, at }) => isPrompt && at > lastAnswer);
  return [without(isUnansweredPrompt), withoutNew(isResult), allOf(withoutNew(isResult), unfinishedPrompts)];
}
