// undici's index loads fetch, WebSocket and caches, and installs a global dispatcher. The deep paths that avoid it are
// outside its semver, so they stand in this file alone and package.json pins the version.
import type { Dispatcher } from 'undici';
import request from 'undici/lib/api/api-request.js';
import Client from 'undici/lib/dispatcher/client.js';

/** The use of one connection for one request. */
export interface Lease {
  readonly request: (options: Dispatcher.RequestOptions) => Promise<Dispatcher.ResponseData>;
  /** Gives the connection back for reuse, once the response has been read to its end. */
  readonly keep: () => void;
  readonly close: () => void;
}

const SETTINGS = {
  // undici's default of four seconds would make every slow tool cost a handshake.
  keepAliveTimeout: 120_000,
  // Node's own default. Stated here, it spares the one-file build from loading node:http.
  maxHeaderSize: 16_384,
};

/**
 * Lends out connections to one origin. undici's own pool cannot abort a socket that is still connecting, and opens a
 * second one when a request follows the last at once.
 */
export function connections(proxy?: URL): (origin: string) => Lease {
  const idle: Lease[] = [];
  return (origin) => {
    const reused = idle.pop();
    if (reused) return reused;
    const controller = new AbortController();
    const opened = open(origin, proxy, controller.signal);
    const lease: Lease = {
      request: async (options) => {
        const dispatcher = await opened;
        // A socket that is given an aborted signal connects all the same.
        controller.signal.throwIfAborted();
        return request.call(dispatcher, options) as unknown as Promise<Dispatcher.ResponseData>;
      },
      keep: () => idle.push(lease),
      close: () => {
        // A failure to open has already reached the caller through `request`.
        opened.then((dispatcher) => dispatcher.destroy()).catch(() => undefined);
        controller.abort();
      },
    };
    return lease;
  };
}

async function open(origin: string, proxy: URL | undefined, signal: AbortSignal): Promise<Dispatcher> {
  const socketOptions = { signal } as object;
  if (!proxy) return new Client(origin, { ...SETTINGS, connect: socketOptions });
  const { default: ProxyAgent } = await import('undici/lib/dispatcher/proxy-agent.js');
  const { default: connect } = await import('undici/lib/api/api-connect.js');
  return new ProxyAgent({
    uri: proxy.href,
    connections: 1,
    ...SETTINGS,
    proxyTls: socketOptions,
    clientFactory: (url, options) => Object.assign(new Client(url, { ...SETTINGS, ...options }), { connect }),
  });
}
