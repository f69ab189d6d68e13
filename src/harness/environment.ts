import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Certificate } from './certificate.js';

/** The key that clients are given in place of a real one. */
const PLACEHOLDER_KEY = 'sk-ant-placeholder';

/** The variables that point a client at a local server. */
export function clientVariables(url: string, key: string = PLACEHOLDER_KEY): NodeJS.ProcessEnv {
  return { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key };
}

/** Our own environment, without the credentials and proxies that would take a client past the local server. */
export function inheritedVariables(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC_.*|(HTTPS?|ALL)_PROXY)$/i.test(name));
  return Object.fromEntries(kept);
}

let scratchRoot: string | undefined;

/** Makes an empty folder that is removed when the harness exits. */
export function scratchFolder(): string {
  if (scratchRoot === undefined) {
    const root = (scratchRoot = mkdtempSync(join(tmpdir(), 'claude-rx-harness-')));
    process.once('exit', () => rmSync(root, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratchRoot, 'dir-'));
}

/** Saves the public half of a certificate, and gives the variables that make Node, Go and curl trust it. */
export function trustVariables({ cert }: Certificate): NodeJS.ProcessEnv {
  const path = join(scratchFolder(), 'certificate.pem');
  writeFileSync(path, cert);
  return { NODE_EXTRA_CA_CERTS: path, SSL_CERT_FILE: path, CURL_CA_BUNDLE: path };
}
