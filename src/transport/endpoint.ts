import { ClaudeError } from '../protocol/errors.js';
import type { TransportOptions } from './options.js';

/** Replaces each credential in `text` with `[redacted]`. A gateway may quote our request in its error. */
export type Redact = (text: string) => string;

/** Where requests go and which headers they carry, as the options say. */
export interface Endpoint {
  /** The URL for a path below `/v1/`, such as `models?limit=10`. It keeps the query of the base URL. */
  readonly urlOf: (path: string) => URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly redact: Redact;
}

const BASE_URL = 'https://api.anthropic.com';
/** A shorter value is a placeholder. Redacting the key `invalid` would garble the API's "invalid x-api-key". */
const SHORTEST_SECRET = 8;

/** Throws an error of the kind `config` on a bad URL or header. Its message never quotes the value. */
export function toEndpoint({ apiKey, baseUrl, betas, headers: extra }: TransportOptions, token?: string): Endpoint {
  const url = httpUrl(baseUrl?.trim() || BASE_URL, 'base');
  const root = `${url.origin}${url.pathname.replace(/(\/v1(\/messages)?)?\/*$/, '')}/v1/`;
  const urlOf = (path: string): URL => new URL(root + path + url.search.replace('?', path.includes('?') ? '&' : '?'));

  const headers: Record<string, string> = {};
  const secrets: string[] = [];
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
    if (!value) continue;
    if (/[^\t -~]/.test(value)) {
      throw new ClaudeError('config', `The ${name} header has a line break or another character that cannot be sent`);
    }
    headers[name.toLowerCase()] = value;
    const secret = value.replace(/^(Bearer|Basic) /, '');
    if (/key|auth|token|secret/i.test(name) && secret.length >= SHORTEST_SECRET) secrets.push(secret);
  }

  return { urlOf, headers, redact: (text) => secrets.reduce((rest, key) => rest.replaceAll(key, '[redacted]'), text) };
}

/** The `Basic` authorization for the credentials in `url`, or an empty string if it has none. */
export function basicAuth({ username, password }: URL): string {
  return (username || password) && `Basic ${btoa(unescape(`${username}:${password}`))}`;
}

/** Parses an http or https URL. Otherwise it throws an error of the kind `config` that names the URL by its `role`. */
export function httpUrl(text: string, role: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new ClaudeError('config', `The ${role} URL is not valid: give it as http://host or https://host`);
}
