// The message that is being typed, as a value that the keys fold into.

/**
 * What happens at the keyboard. A `pause` is a moment with no new line, and `midLine` says that one is half typed.
 * A `wake` changes nothing but the screen: a reply has begun or ended, or the job is back.
 */
export type Stroke =
  | { readonly type: 'line'; readonly text: string }
  | { readonly type: 'paste'; readonly begins: boolean }
  | { readonly type: 'pause'; readonly midLine: boolean }
  | { readonly type: 'discard'; readonly midLine: boolean }
  | { readonly type: 'wake' };

/** The lines so far. */
export interface Draft {
  /** Absent until the first line is entered. */
  readonly text?: string;
  readonly pasting: boolean;
  /** Whether the last line ended with the user's own Enter. */
  readonly entered: boolean;
  /** Whether the last line is so recent that more of a paste may follow. */
  readonly arriving?: boolean;
  /** Whether the last stroke was a Ctrl-C with nothing typed. */
  readonly nothingToDiscard?: boolean;
  /** The message that the last stroke completed. */
  readonly message?: string;
}

/** Before any stroke. */
export const NO_DRAFT: Draft = { pasting: false, entered: false };

const QUOTES = '"""';
/** Quotes that open the text, or the argument of a command, with no others after them. */
const UNCLOSED = /^(\/\w+ +)?"""(?!.*""")/s;

/** The draft after `stroke`. */
export function edit({ message, nothingToDiscard, ...draft }: Draft, stroke: Stroke): Draft {
  switch (stroke.type) {
    case 'line': {
      const text = draft.text === undefined ? stroke.text : `${draft.text}\n${stroke.text}`;
      return { ...draft, text, entered: !draft.pasting, arriving: true };
    }
    case 'paste':
      return { ...draft, pasting: stroke.begins };
    case 'pause':
      // A paste is sent by the Enter that follows it, so that the user can add a question.
      return draft.entered && !stroke.midLine ? finish(draft) : { ...draft, arriving: false };
    case 'discard':
      return { ...NO_DRAFT, nothingToDiscard: draft.text === undefined && !stroke.midLine };
    case 'wake':
      return draft;
  }
}

/** A backslash at the end asks for one more line, and three quotes at the start for all up to the next three. */
function finish({ text = '', pasting }: Draft): Draft {
  const open = { pasting, entered: false };
  if (UNCLOSED.test(text)) return { ...open, text };
  // Other quotes belong to the text, as those of a pasted docstring do.
  if (text.startsWith(`${QUOTES}\n`) && text.endsWith(QUOTES)) {
    return { ...open, message: text.slice(QUOTES.length + 1, -QUOTES.length).trimEnd() };
  }
  return text.endsWith('\\') ? { ...open, text: text.slice(0, -1) } : { ...open, message: text.trimEnd() };
}
