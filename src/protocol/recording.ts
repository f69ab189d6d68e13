/** One HTTP response with the gaps between its chunks, as `claude-rx-harness` saves and replays it. */
export interface Recording {
  /** True when it was written by hand or by a program, and not received from the API. */
  readonly synthetic?: boolean;
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** `delay_ms` is the time since the previous chunk or, for the first chunk, since the headers. */
  readonly chunks: readonly { readonly delay_ms: number; readonly data: string }[];
  /** True when the connection broke after the last chunk. */
  readonly cut?: boolean;
  /** Which request this answered: its turn, counted from 1, and a digest of the user's prompts up to there. */
  readonly answers?: { readonly turn: number; readonly prompts_sha256?: string };
}
