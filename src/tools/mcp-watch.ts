// The official clients keep waiting when the HTTP response that should carry a result ends without one.
import { fieldsOf } from '../protocol/json.js';

/** The message of the error that a request fails with when its response is lost. */
export const NO_RESPONSE = 'The connection to the MCP server ended with no result. The call may or may not have run.';

/** The JSON-RPC code that the official clients give to a closed connection. */
const CONNECTION_CLOSED = -32000;

interface SendOptions {
  readonly onresumptiontoken?: (token: string) => void;
  readonly onRequestStreamEnd?: () => void;
  readonly requestSignal?: AbortSignal;
}

/** The part of the official clients' transports that is watched. */
interface McpTransport {
  send: (message: object, options?: SendOptions) => Promise<void>;
  onmessage?: (message: object, extra?: unknown) => void;
  onerror?: (error: Error) => void;
  /** Private to Streamable HTTP. Version 1 of the client has no public way to learn that a response has ended. */
  _handleSseStream?: (stream: ReadableStream | null, options: SendOptions, isReconnectable: boolean) => void;
}

/** A request that waits for its response. */
interface Pending {
  /** The transport passes this listener along with each stream of the request, so it identifies them. */
  readonly onresumptiontoken: (token: string) => void;
  /** Whether the server has numbered its events, so that the transport can ask for the rest of a broken stream. */
  isResumable?: boolean;
  stream?: 'open' | 'ended';
}

const watched = new WeakSet<McpTransport>();

/**
 * Makes each tool call of a client fail with `NO_RESPONSE` once its response can no longer arrive. It wraps methods of
 * the client's current transport, once for each transport. It does nothing to a client without a `transport`.
 */
export function failLostRequests(client: object): void {
  const { transport } = client as { transport?: McpTransport };
  if (typeof transport?.send !== 'function' || watched.has(transport)) return;
  watched.add(transport);
  const pending = new Map<unknown, Pending>();
  const fail = (id: unknown): void => {
    const error = { code: CONNECTION_CLOSED, message: NO_RESPONSE };
    if (pending.has(id)) transport.onmessage?.({ jsonrpc: '2.0', id, error });
  };
  trackRequests(transport, pending, fail);
  watchStreams(transport, pending, fail);
  watchErrors(transport, pending, fail);
}

type Watch = (transport: McpTransport, pending: Map<unknown, Pending>, fail: (id: unknown) => void) => void;

/** Keeps `pending` up to date, and fails a request whose HTTP response has neither a result nor a stream. */
const trackRequests: Watch = (transport, pending, fail) => {
  const { onmessage } = transport;
  transport.onmessage = (message, extra) => {
    const { id, method } = fieldsOf(message);
    if (!method) pending.delete(Number(id));
    onmessage?.(message, extra);
  };

  const send = transport.send.bind(transport);
  transport.send = async (message, options) => {
    const { id, method, params } = fieldsOf(message);
    if (method === 'notifications/cancelled') pending.delete(fieldsOf(params).requestId);
    if (method !== 'tools/call') return send(message, options);
    const request: Pending = {
      onresumptiontoken: (token) => {
        request.isResumable = true;
        options?.onresumptiontoken?.(token);
      },
    };
    pending.set(id, request);
    options?.requestSignal?.addEventListener('abort', () => pending.delete(id));
    try {
      const { onresumptiontoken } = request;
      await send(message, { ...options, onresumptiontoken, onRequestStreamEnd: () => fail(id) });
    } catch (thrown) {
      pending.delete(id);
      throw thrown;
    }
    if (transport._handleSseStream && !request.stream) fail(id);
  };
};

/** Fails a request whose stream of events ends or breaks, unless the transport is going to resume it. */
const watchStreams: Watch = (transport, pending, fail) => {
  const read = transport._handleSseStream?.bind(transport);
  if (!read) return;
  transport._handleSseStream = (stream, options, isReconnectable) => {
    const owner = [...pending].find(([, { onresumptiontoken }]) => onresumptiontoken === options.onresumptiontoken);
    if (!owner || !stream) return read(stream, options, isReconnectable);
    const [id, request] = owner;
    const onEnd = (): void => {
      request.stream = 'ended';
      // The transport has yet to parse the last chunk, which may hold the result.
      setTimeout(() => request.isResumable || fail(id));
    };
    const { readable, writable } = new TransformStream();
    request.stream = 'open';
    stream.pipeTo(writable).then(onEnd, onEnd);
    read(readable, options, isReconnectable);
  };
};

/** Fails the requests that an error of the transport leaves with no stream. The error does not say which they are. */
const watchErrors: Watch = (transport, pending, fail) => {
  const { onerror } = transport;
  transport.onerror = (error) => {
    const cannotResume = /^Maximum reconnection attempts/.test(error.message);
    for (const [id, { stream }] of pending) {
      if (endsSharedStream(error) || (cannotResume && stream === 'ended')) fail(id);
    }
    onerror?.(error);
  };
};

/** Whether `error` says that the older SSE transport has lost its one stream, and with it the session. */
export function endsSharedStream(error: Error): boolean {
  return /^SSE error/.test(error.message);
}
