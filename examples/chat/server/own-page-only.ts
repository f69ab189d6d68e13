import type { IncomingMessage, ServerResponse } from 'node:http';

/**
 * Rejects a request that another site made, or whose host name is not a loopback name. Listening on loopback is not
 * enough: any page open in the user's browser could spend the key, or approve a call.
 */
export function ownPageOnly({ headers }: IncomingMessage, response: ServerResponse, next: () => void): void {
  const { host = '', origin, 'sec-fetch-site': site, 'sec-fetch-dest': destination } = headers;
  const isOwnHost = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host);
  const isOwnOrigin = origin === undefined || origin === `http://${host}`;
  // A browser sends no Origin for an image or a script. A link to the page stays allowed.
  const isEmbeddedElsewhere = site !== undefined && site !== 'same-origin' && destination !== 'document';

  response.setHeader('content-security-policy', "default-src 'self'; img-src data:; frame-ancestors 'none'");
  if (isOwnHost && isOwnOrigin && !isEmbeddedElsewhere) next();
  else response.writeHead(403, { 'content-type': 'text/plain' }).end('This server answers only its own page.\n');
}
