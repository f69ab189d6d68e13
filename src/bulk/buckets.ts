/** The API's buckets, by the names that their headers use. */
const BUCKETS = ['requests', 'input-tokens', 'output-tokens', 'tokens'] as const;

/** An amount of each bucket. */
export type Amounts = Readonly<Record<(typeof BUCKETS)[number], number>>;

/** What each bucket allows in a minute, where that is known. */
export type Limits = Partial<Amounts>;

/** What the headers have said of the buckets. */
export interface Gauge {
  readonly limits: Limits;
  /** The most that was ever left. It stands for a full bucket, whose size no header gives. */
  readonly fullest: Amounts;
  /** How long the buckets need to be full again. */
  readonly missingMs?: number;
}

/** What had been taken from the buckets at a time, and had not flowed back yet. */
export interface Debt {
  readonly owed: Amounts;
  readonly at: number;
}

const MINUTE_MS = 60_000;
/** How much unused allowance is kept: of requests, what a late timer loses; of tokens, what evens out wrong guesses. */
const CREDIT_MS: Amounts = { requests: 20, 'input-tokens': 250, 'output-tokens': 250, tokens: 250 };

function amounts(of: (bucket: keyof Amounts) => number): Amounts {
  return Object.fromEntries(BUCKETS.map((bucket) => [bucket, of(bucket)])) as Amounts;
}

/** What so many requests and tokens take from each bucket. */
export function cost(requests: number, input: number, output: number): Amounts {
  return { requests, 'input-tokens': input, 'output-tokens': output, tokens: input + output };
}

/** What the headers of a response say, if they state any limit. */
export function readGauge(headers: Readonly<Record<string, string>>, last?: Gauge): Gauge | undefined {
  const read = (field: string): Amounts =>
    amounts((bucket) => Number(headers[`anthropic-ratelimit-${bucket}-${field}`]));
  const limits = toLimits(read('limit'));
  if (!limits) return undefined;
  const remaining = read('remaining');
  const fullest = amounts((bucket) => Math.max(remaining[bucket] || 0, last?.fullest[bucket] ?? 0));
  const missing = amounts((bucket) => fullest[bucket] - remaining[bucket] || 0);
  const missingMs = refillMs(missing, limits);
  // A figure that has never moved says nothing.
  const moves = missingMs > 0 || last?.missingMs !== undefined;
  return { limits, fullest, missingMs: moves ? missingMs : undefined };
}

function toLimits(stated: Amounts): Limits | undefined {
  // `tokens` is the tightest limit, so it is a bucket of its own only where it repeats no other.
  const repeats = stated.tokens === stated['input-tokens'] || stated.tokens === stated['output-tokens'];
  const known = BUCKETS.filter((bucket) => stated[bucket] > 0 && !(bucket === 'tokens' && repeats));
  return known.length > 0 ? Object.fromEntries(known.map((bucket) => [bucket, stated[bucket]])) : undefined;
}

/** How long the slowest bucket takes to get `taken` back. */
export function refillMs(taken: Amounts, limits: Limits): number {
  return Math.max(...BUCKETS.map((bucket) => (taken[bucket] * MINUTE_MS) / (limits[bucket] ?? Infinity)));
}

/** `debt` as it stands at `now`, when the buckets refill at `share` of their limits. */
export function repay({ owed, at }: Debt, now: number, limits: Limits, share: number): Debt {
  const left = amounts((bucket) => {
    const limit = limits[bucket];
    if (limit === undefined) return 0;
    const perMs = (limit * share) / MINUTE_MS;
    return Math.max(owed[bucket] - perMs * (now - at), -perMs * CREDIT_MS[bucket]);
  });
  return { owed: left, at: now };
}

/** `debt` with `taken` added. */
export function borrow({ owed, at }: Debt, taken: Amounts): Debt {
  return { owed: amounts((bucket) => owed[bucket] + taken[bucket]), at };
}
