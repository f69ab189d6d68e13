import type { ErrorJson } from './errors.js';

/**
 * What an error of the API is about. With `account` and `request`, other messages would get the same error. With
 * `history`, they may not.
 */
export type Blame = 'account' | 'request' | 'history';

/** Matches the error types and codes, of the API and of gateways, for a limit that no wait lifts. */
export const ABOUT_MONEY = /spend|budget|billing|insufficient_quota/;

const ACCOUNT_CODES = /authentication|permission|organization|workspace|user_profile|claude_code|cmek|inference_geo/;
/** The API reports an empty account, and a spend limit that the user set, in words alone. */
const ACCOUNT_WORDS = /\b(credits?|billing|quota|(usage|spend\w*) limits?|organization)\b/i;
const REQUEST_CODES = /encoding|charset|resumption|thread/;
const REQUEST_WORDS = /\b(header|effort)\b/i;

/**
 * What `error` is about, given the `request` that got it. There is no answer for a failure that can pass by itself,
 * such as an overloaded server, or that does not come from the API.
 */
export function blameOf(error: ErrorJson, request: Readonly<Record<string, unknown>> = {}): Blame | undefined {
  const { kind, status = 0, message, paths } = error;
  const labels = `${error.type} ${error.code}`;
  if (kind !== 'api') return undefined;
  if ([401, 402, 407].includes(status) || ABOUT_MONEY.test(labels)) return 'account';
  if (!error.retryable && ACCOUNT_CODES.test(labels)) return 'account';
  // An expired container gets a bare 500 or 404.
  if (status === 500) return request.container ? 'history' : undefined;
  const isRejected = status
    ? [400, 404, 413, 422].includes(status)
    : /request|not_found/.test(labels);
  if (!isRejected) return undefined;

  // As in "max_tokens: 1000000 > 64000", or "messages.2.content.0: invalid".
  const [, leadingField = ''] = /^`?(\w+)[\w.]*[:`]/.exec(message) ?? [];
  if (paths || /messages|container/.test(leadingField)) return 'history';
  if (Object.hasOwn(request, leadingField) || REQUEST_CODES.test(labels)) return 'request';
  if (ACCOUNT_WORDS.test(message)) return 'account';
  if (REQUEST_WORDS.test(message)) return 'request';
  // What is not found is the model or the address, unless it can be a file or a container of the history.
  return status === 404 && !request.container && !message.includes('file_') ? 'request' : 'history';
}

/** Whether an error that has no HTTP status, as in a stream or in a batch's results, can be over by the next attempt. */
export function mayPassByItself(facts: Partial<ErrorJson>): boolean {
  return !blameOf({ ...facts, kind: 'api', message: '', retryable: false });
}
