import { ClaudeError } from '../protocol/errors.js';
import type { TransportOptions } from './options.js';

/** Blanks each credential in `text`, since a gateway may quote the request in its error. */
export type Redact = (text: string) => string;

/** The part of a request that the options decide. */
export interface Endpoint {
  /** The URL of what follows `/v1/`. A query of the base URL is kept. */
  readonly urlOf: (path: string) => URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly redact: Redact;
}

const BASE_URL = 'https://api.anthropic.com';
/** Shorter values are placeholders, and blanking a key such as `invalid` would garble the API's message. */
const SHORTEST_SECRET = 8;

/** Checks the options. Throws an error of the kind `config`, which never quotes a value. */
export function toEndpoint({ apiKey, baseUrl, betas, headers: extra }: TransportOptions, token?: string): Endpoint {
  const url = httpUrl(baseUrl?.trim() || BASE_URL, 'base');
  const root = `${url.origin}${url.pathname.replace(/(\/v1(\/messages)?)?\/*$/, '')}/v1/`;
  const urlOf = (path: string): URL => new URL(root + path + url.search.replace('?', path.includes('?') ? '&' : '?'));

  const headers: Record<string, string> = {};
  for (const [name, given] of Object.entries({
    'content-type': 'application/json',
    'anthropic-version': '2023-06-01',
    'anthropic-beta': betas?.join(),
    'x-api-key': apiKey,
    authorization: token ? `Bearer ${token.trim()}` : basicAuth(url),
    ...extra,
  })) {
    const value = given?.trim();
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new ClaudeError('config', 'A header name is not valid');
    if (value && /[^\t -~]/.test(value)) {
      throw new ClaudeError('config', `The ${name} header has a line break or another character that cannot be sent`);
    }
    if (value) headers[name.toLowerCase()] = value;
  }

  const secrets = Object.entries(headers)
    .filter(([name]) => /key|auth|token|secret/.test(name))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /, ''))
    .filter(({ length }) => length >= SHORTEST_SECRET);
  return { urlOf, headers, redact: (text) => secrets.reduce((rest, key) => rest.replaceAll(key, '[redacted]'), text) };
}

/** The header value for the credentials in `url`, or an empty string if it has none. */
export function basicAuth({ username, password }: URL): string {
  return (username || password) && `Basic ${btoa(unescape(`${username}:${password}`))}`;
}

/** Parses an http or https URL, or throws an error of the kind `config`. */
export function httpUrl(text: string, role: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new ClaudeError('config', `The ${role} URL is not valid: give it as http://host or https://host`);
}
