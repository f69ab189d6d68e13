/** What the page may know about the server. The key is no part of it. */
export interface Settings {
  /** Whether the replies are synthetic recordings. */
  readonly replay: boolean;
  readonly model: string;
  /** Prompts to offer as buttons. */
  readonly suggestions: readonly string[];
}

/** The injection token of the `Settings`. */
export const SETTINGS = Symbol('settings');

/** A page that shows the replay banner sends this header with each action, so that a live server can decline it. */
export const EXPECTS_REPLAY = 'x-expects-replay';
