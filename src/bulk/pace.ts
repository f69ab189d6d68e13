// The rate at which requests may go to one model. `Pace` is a value, and each kind of news has a pure function that updates it.
import {
  borrow,
  cost,
  readGauge,
  refillMs,
  repay,
  type Amounts,
  type Debt,
  type Gauge,
  type Limits,
} from './buckets.js';

/** What is known of one model's limits, and what our requests have taken of them. */
export interface Pace {
  readonly debt: Debt;
  readonly gauge?: Gauge;
  /** Whether any request has had an outcome. */
  readonly heard: boolean;
  /** The part of the limits that we use. A 429 lowers it, because it shows that the rest is not ours. */
  readonly share: number;
  /** When the last 429 came. */
  readonly throttledAt?: number;
  readonly streak: Streak;
  readonly tokensPerCharacter: Average;
  readonly tokensPerReply: Average;
}

/** The mean of recent values. It starts from a guess, which counts as one of them. */
interface Average {
  readonly mean: number;
  readonly weight: number;
}

/** The requests that were accepted since the last 429. */
interface Streak {
  readonly count: number;
  /** The time that our share of the limits allotted to them. */
  readonly givenMs: number;
  /** The time that they would have needed with the whole limit. */
  readonly neededMs: number;
}

/** A request as far as the limits care. */
export interface Load {
  readonly characters: number;
  readonly maxTokens: number;
}

/** A request that has gone out. */
export interface SentRequest extends Load {
  readonly expected: Amounts;
  readonly sentAt: number;
}

/** Leaves room for requests that overtake each other on their way. */
const FULL_SHARE = 0.97;
const LEAST_SHARE = 1 / 16;
/** Buckets that would be full in less than this have room to spare. */
const NEARLY_FULL_MS = 600;
const BEFORE_ANY_OUTCOME: Limits = { requests: 60 };
/** The starting rate when the server sends no headers. The share can then grow past 1. */
const WITHOUT_HEADERS: Limits = { requests: 600 };
/** What each accepted request adds to the share, with no headers and no 429 yet: a doubling in a third of a second. */
const OPENING_GAIN = 0.2;
/** After a 429, the nth accepted request raises the share by n times this, so that about one in a hundred is throttled. */
const PROBING_GAIN = 2e-5;
const FIRST_GUESS = { tokensPerCharacter: { mean: 0.25, weight: 1 }, tokensPerReply: { mean: 250, weight: 1 } };
const VALUES_REMEMBERED = 24;
const NO_STREAK: Streak = { count: 0, givenMs: 0, neededMs: 0 };

/** The pace of a model that is first asked at `now`. */
export function unknownPace(now: number): Pace {
  return { debt: { owed: cost(0, 0, 0), at: now }, heard: false, share: 1, streak: NO_STREAK, ...FIRST_GUESS };
}

/** When the next request may go: once the buckets have got back what the earlier ones took. */
export function dueAt(pace: Pace): number {
  return pace.debt.at + refillMs(pace.debt.owed, limitsOf(pace)) / shareOf(pace);
}

/** What a request is expected to take. */
export function estimate(pace: Pace, { characters, maxTokens }: Load): Amounts {
  const { tokensPerCharacter, tokensPerReply } = pace;
  return cost(1, characters * tokensPerCharacter.mean, Math.min(tokensPerReply.mean, maxTokens || Infinity));
}

/** A request has gone out. */
export function sent(pace: Pace, { expected, sentAt }: SentRequest): Pace {
  return { ...pace, debt: borrow(repay(pace.debt, sentAt, limitsOf(pace), shareOf(pace)), expected) };
}

/** A request has had an outcome, of whatever kind. */
export function heard(pace: Pace): Pace {
  return { ...pace, heard: true };
}

/** A response has brought these rate-limit headers. */
export function gauged(pace: Pace, headers: Readonly<Record<string, string>>): Pace {
  const gauge = readGauge(headers, pace.gauge);
  return gauge ? { ...pace, gauge, share: Math.min(pace.share, FULL_SHARE) } : pace;
}

/** The server has taken a request. */
export function accepted(pace: Pace, { expected }: SentRequest): Pace {
  const { share, streak, gauge, throttledAt } = pace;
  const gain = throttledAt === undefined ? OPENING_GAIN : share * streak.count * PROBING_GAIN;
  return {
    ...pace,
    share: Math.min(share + gain, gauge ? FULL_SHARE : Number.MAX_SAFE_INTEGER),
    streak: extend(pace, expected),
  };
}

/**
 * The server has answered with a 429, and asks for a wait. A bucket is empty at each 429, so the rate that is ours is
 * what the server accepted between two of them, divided by that time plus the wait.
 */
export function throttled(pace: Pace, { expected, sentAt }: SentRequest, now: number, waitMs: number): Pace {
  // Requests that were already on their way tell nothing new.
  if (sentAt <= (pace.throttledAt ?? -Infinity)) return pace;
  const held = { ...pace, throttledAt: now, streak: NO_STREAK, debt: { owed: cost(0, 0, 0), at: now + waitMs } };
  // Two 429s with no success between them show a window that is still closed, and say nothing about the rate.
  if (pace.throttledAt !== undefined && pace.streak.count === 0) return held;
  const { givenMs, neededMs } = extend(pace, expected);
  const share = Math.max((neededMs / givenMs) * Math.max(givenMs / (givenMs + waitMs), 0.5), LEAST_SHARE);
  return { ...held, share };
}

/** A reply has said how many input tokens count against the limit. */
export function countedInput(pace: Pace, { characters, expected }: SentRequest, tokens: number): Pace {
  const debt = borrow(pace.debt, cost(0, tokens - expected['input-tokens'], 0));
  return { ...pace, debt, tokensPerCharacter: blend(pace.tokensPerCharacter, tokens / characters) };
}

/** A reply has said how long it was. */
export function countedOutput(pace: Pace, { expected }: SentRequest, tokens: number): Pace {
  const debt = borrow(pace.debt, cost(0, 0, tokens - expected['output-tokens']));
  return { ...pace, debt, tokensPerReply: blend(pace.tokensPerReply, tokens) };
}

function extend(pace: Pace, expected: Amounts): Streak {
  const { count, givenMs, neededMs } = pace.streak;
  const wholeMs = Math.max(refillMs(expected, limitsOf(pace)), Number.EPSILON);
  return { count: count + 1, givenMs: givenMs + wholeMs / shareOf(pace), neededMs: neededMs + wholeMs };
}

/** Our share, or more while the buckets are nearly full, since a full bucket wastes its refill. */
function shareOf({ share, gauge }: Pace): number {
  const spare = 1 - (gauge?.missingMs ?? Infinity) / NEARLY_FULL_MS;
  return Math.max(share, spare * FULL_SHARE);
}

function limitsOf(pace: Pace): Limits {
  return pace.gauge?.limits ?? (pace.heard ? WITHOUT_HEADERS : BEFORE_ANY_OUTCOME);
}

function blend({ mean, weight }: Average, latest: number): Average {
  return { mean: mean + (latest - mean) / (weight + 1), weight: Math.min(weight + 1, VALUES_REMEMBERED) };
}
