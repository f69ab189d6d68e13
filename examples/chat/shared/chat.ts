import { initialState, reduce, type ClaudeEvent, type ContentBlock, type State, type Turn } from 'claude-rx';

/** How a run ended, when not with a whole answer. */
export interface Ending {
  readonly kind: 'ending';
  /** The reason of the `done` event, unless the run failed. */
  readonly reason?: string;
  readonly error?: { readonly message: string; readonly status?: number };
}

/** A notice between two turns: an ending, or a mend (a change to a history that the API rejected). Only for display. */
export type Note = Ending | { readonly kind: 'mend'; readonly description: string };

/**
 * What the server stores and the page shows. `state` is all that a run needs, but it is not enough for the page: it
 * forgets how earlier runs ended, and a mend can remove a prompt from it. So `past` keeps the chat as the user saw it,
 * up to the latest note.
 */
export interface Chat {
  readonly state: State;
  readonly past: readonly (Turn<ContentBlock> | Note)[];
  /** How many of the state's `messages` are covered by `past`. */
  readonly covered: number;
  /** The ids of the latest actions that the server took. By them, a page knows what became of an unanswered POST. */
  readonly actionIds?: readonly string[];
}

/** The first event of each stream: the whole chat, to which the later events apply. */
export interface Snapshot {
  readonly type: 'snapshot';
  readonly chat: Chat;
  /** Whether more events will follow. */
  readonly running: boolean;
}

/** What the server sends to the page. */
export type ChatEvent = Snapshot | ClaudeEvent;

/** A chat in which nothing has been said. */
export const EMPTY_CHAT: Chat = { state: initialState, past: [], covered: 0 };

/** A UUID in lower case. It is also the name of the chat's file, so nothing else may pass. */
export const CHAT_ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The most UTF-16 units in one prompt. */
export const MAX_PROMPT_LENGTH = 200_000;

/** The library's result for a denied call. The page recognizes a denial by these words, also in stored chats. */
export const DENIED = 'The user denied this call.';

/** The chat after `event`. The server and the page both use this reducer, so they agree. */
export function reduceChat(chat: Chat, event: ChatEvent): Chat {
  if (event.type === 'snapshot') return event.chat;
  const state = reduce(chat.state, event);
  if (event.type === 'mend') {
    return {
      ...chat,
      state,
      past: [...turnsAndNotes(chat), { kind: 'mend', description: event.description }],
      covered: state.messages.length,
    };
  }
  if (event.type === 'turn_start' && event.prompt && endingOf(chat.state)) {
    return { ...chat, state, past: turnsAndNotes(chat), covered: chat.state.messages.length };
  }
  return state === chat.state ? chat : { ...chat, state };
}

/** The finished turns of a chat and its notes, in order. */
export function turnsAndNotes({ state, past, covered }: Chat): Chat['past'] {
  const ending = endingOf(state);
  return [...past, ...state.messages.slice(covered), ...(ending ? [ending] : [])];
}

/** How the last run ended, unless it is complete, paused or still under way. */
function endingOf({ reason, error }: State): Ending | undefined {
  if (error) return { kind: 'ending', error: { message: error.message, status: error.status } };
  return reason && reason !== 'end_turn' && reason !== 'paused' ? { kind: 'ending', reason } : undefined;
}
