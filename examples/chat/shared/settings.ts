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
