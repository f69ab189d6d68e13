/** One HTTP response with the gaps between its chunks, as `claude-rx-harness` saves and replays it. */
export interface Recording {
  /** True when it was written by hand or by a program, and not received from the API. */
  readonly synthetic?: boolean;
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** `delay_ms` counts from the chunk before, or from the headers for the first. */
  readonly chunks: readonly { readonly delay_ms: number; readonly data: string }[];
}
