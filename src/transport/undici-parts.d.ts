// undici declares types for its index alone. These are the parts that `connections.ts` loads.
declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}
declare module 'undici/lib/dispatcher/proxy-agent.js' {
  export { ProxyAgent as default } from 'undici';
}
declare module 'undici/lib/api/api-request.js' {
  const request: import('undici').Dispatcher['request'];
  export default request;
}
declare module 'undici/lib/api/api-connect.js' {
  const connect: import('undici').Dispatcher['connect'];
  export default connect;
}
declare module 'undici/lib/core/connect.js' {
  import type { buildConnector } from 'undici';
  /** It returns its socket, which undici's own type leaves out. */
  export type Connector = (...args: Parameters<buildConnector.connector>) => import('node:net').Socket;
  export default function build(options: buildConnector.BuildOptions): Connector;
}
