// Under Node the public names are the same, and the transport runs on undici.
export * from './index.js';
export { createTransport } from './transport/undici.js';
