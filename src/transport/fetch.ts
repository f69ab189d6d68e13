import { ClaudeError } from '../protocol/errors.js';
import { transportOver } from './exchange.js';
import { fetchParts } from './fetch-parts.js';
import type { Transport, TransportOptions } from './options.js';

/** A page has `window` or `document`, and a web worker has `importScripts`. workerd has none of them. */
const BROWSER_GLOBALS = ['window', 'document', 'importScripts'];

/**
 * A transport over `fetch`, for browsers and other runtimes without Node's modules. Throws a `ClaudeError` of the kind
 * `config` on a bad option, and on a key in a browser without `dangerouslyAllowBrowser`.
 */
export function createTransport(options: TransportOptions = {}): Transport {
  return transportOver((url, request) => fetchParts(url, request, options.fetch), forFetch(options));
}

/** Checks that `options` can be used outside Node, and adds the header that lets a browser call the API. */
export function forFetch<Options extends TransportOptions>(options: Options): Options {
  const { apiKey, authToken, headers = {}, dangerouslyAllowBrowser, dispatcher, proxy } = options;
  if (dispatcher || proxy) throw new ClaudeError('config', 'The dispatcher and proxy options need Node');
  const hasKey = apiKey || authToken || Object.keys(headers).some((name) => /^x-api-key$/i.test(name));
  if (hasKey && !dangerouslyAllowBrowser && BROWSER_GLOBALS.some((name) => name in globalThis)) {
    throw new ClaudeError('config', 'Anyone can read a key in a browser: use a relay, or set dangerouslyAllowBrowser');
  }
  const optIn = dangerouslyAllowBrowser && { 'anthropic-dangerous-direct-browser-access': 'true' };
  return { ...options, headers: { ...optIn, ...headers } };
}
