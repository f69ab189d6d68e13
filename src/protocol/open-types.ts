// The API gains fields and values without a new version, so its types name what is known and let the rest through.

/** Fields that these types do not name still travel, in both directions. */
export type Open = { readonly [field: string]: unknown };

/** One of the `Known` strings, which an editor completes, or any other. */
export type OrOther<Known extends string> = Known | (string & Record<never, never>);

/** The `Known` fields and any others. The first member admits interfaces, which have no index signature. */
export type AtLeast<Known> = Known | (Known & Open);

/** A value that is only passed on. An editor completes `Known`, and the API is the judge of anything else. */
export type Suggested<Known> = Known | NonNullable<unknown> | null | undefined;

/**
 * Stands for `unknown` where other libraries' values come in. No other type both admits their interfaces, which have
 * no index signature, and lets a program read a field that has no name here.
 */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- see above
export type Unchecked = any;

/** The SDK types a call's `input` as `unknown`, and lets a delta's `input_tokens` be null. */
type LooserInSdk = 'input' | 'input_tokens';

/** `Ours`, such that the same data under the official SDK's types is assignable to it, and it to `Ours`. */
export type Foreign<Ours> = unknown extends Ours
  ? Unchecked
  : Ours extends string
    ? Ours
    : { [Field in keyof Ours]: Field extends LooserInSdk ? Unchecked : Foreign<Ours[Field]> };
