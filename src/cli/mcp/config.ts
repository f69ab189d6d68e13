import { isObject, isString } from '../../protocol/json.js';
import { wrongUse } from '../failure.js';
import { readText, toObject } from '../files.js';

/** A server that is a program for us to start. */
export interface LocalServer {
  readonly command: string;
  readonly args: string[];
  readonly env: Record<string, string>;
  readonly cwd?: string;
}

/** A server that is reached over HTTP. `sse` is the protocol's older transport. */
export interface RemoteServer {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly sse: boolean;
}

/** One entry of `mcpServers`. */
export type Server = LocalServer | RemoteServer;

/** The enabled servers of some files, by name. A later file overrides an earlier one. A mistake is an error. */
export async function readServers(paths: readonly string[]): Promise<Map<string, Server>> {
  const servers = new Map<string, Server>();
  for (const path of paths) {
    // Visual Studio Code calls the same table `servers`.
    const { servers: other, mcpServers: table = other } = toObject(await readText(path), path);
    if (!isObject(table)) throw wrongUse(`${path} has no object "mcpServers".`);
    for (const [name, entry] of Object.entries(table)) {
      const refusal = (why: string): Error => wrongUse(`The MCP server ${name} in ${path} ${why}.`);
      if (isObject(entry) && (entry.disabled === true || entry.enabled === false)) servers.delete(name);
      else servers.set(name, toServer(entry, refusal));
    }
  }
  return servers;
}

function toServer(entry: unknown, refusal: (why: string) => Error): Server {
  const fields = isObject(entry) ? entry : {};
  const { command, args, env, cwd, serverUrl, httpUrl, url = serverUrl ?? httpUrl, headers, type } = fields;

  const text = (value: unknown, field: string): string => {
    if (typeof value === 'object') throw refusal(`has a value in "${field}" that is not text`);
    return expand(`${value as string | number | boolean}`, refusal);
  };
  const table = (value: unknown, field: string): Record<string, string> => {
    if (value != null && !isObject(value)) throw refusal(`needs an object as "${field}"`);
    return Object.fromEntries(Object.entries(value ?? {}).map(([key, item]) => [key, text(item, field)]));
  };

  if (isString(command) && command) {
    if (args != null && !Array.isArray(args)) throw refusal('needs an array as "args"');
    return {
      command: text(command, 'command'),
      args: (args ?? []).map((arg) => text(arg, 'args')),
      env: table(env, 'env'),
      cwd: cwd == null ? undefined : text(cwd, 'cwd'),
    };
  }
  if (!isString(url)) throw refusal('needs a "command" or a "url"');
  const address = text(url, 'url').trim();
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) throw refusal('needs an http or https URL');
  const parsed = new URL(address);
  // `fetch` would refuse these with an error that quotes the secret.
  if (parsed.username || parsed.password) throw refusal('has credentials in its URL: give them in "headers"');
  const sent = table(headers, 'headers');
  const unsendable = Object.keys(sent).find((name) => /[^\t -~]/.test(sent[name]!.trim()));
  if (unsendable) throw refusal(`has a character in its header ${unsendable} that cannot be sent`);
  return { url: parsed, headers: sent, sse: type === undefined ? /\/sse\/?$/.test(parsed.pathname) : type === 'sse' };
}

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`, which keep secrets out of a file that is shared. */
function expand(text: string, refusal: (why: string) => Error): string {
  const key = process.env.ANTHROPIC_API_KEY?.trim();
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
    const given = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    const value = given || (fallback ?? given);
    if (value === undefined) throw refusal(`needs the variable ${name}, which is not set`);
    if (key && value.trim() === key) throw refusal(`asks for ${name}, and the API key is never passed on`);
    return value;
  });
}
