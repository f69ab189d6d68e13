import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Certificate } from './certificate.js';
import { scratchFolder } from './files.js';

/** The key that clients are given in place of a real one. */
const PLACEHOLDER_KEY = 'sk-ant-placeholder';
const SETTINGS_FOLDER = '.claude-rx';

/** The variables that point a client at a local server. */
export function clientVariables(url: string, key: string = PLACEHOLDER_KEY): NodeJS.ProcessEnv {
  // Some TLS libraries, such as mbedTLS, verify a certificate only for a host name. The real API has one too.
  return { ANTHROPIC_BASE_URL: url.replace('https://127.0.0.1', 'https://localhost'), ANTHROPIC_API_KEY: key };
}

/** Our own environment, without the credentials and proxies that could send a client's requests elsewhere. */
export function inheritedVariables(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC_.*|(HTTPS?|ALL)_PROXY)$/i.test(name));
  return Object.fromEntries(kept);
}

/** The variables that make `folder` a client's home folder. */
export function homeVariables(folder: string): NodeJS.ProcessEnv {
  return { HOME: folder, USERPROFILE: folder };
}

/**
 * The variables that hide the user's settings for claude-rx, such as default.flags, which would change a verdict.
 * The rest of the home folder is linked, because a client's interpreter or packages may be installed there.
 */
export function withoutUserSettings(): NodeJS.ProcessEnv {
  if (!existsSync(join(homedir(), SETTINGS_FOLDER))) return {};
  const home = scratchFolder();
  const names = readdirSync(homedir()).filter((name) => name !== SETTINGS_FOLDER);
  // Windows allows a junction without special rights. Other systems ignore the type.
  for (const name of names) symlinkSync(join(homedir(), name), join(home, name), 'junction');
  return homeVariables(home);
}

/** Saves a certificate without its key, and returns the variables that make Node, Go and curl trust it. */
export function trustVariables({ cert }: Certificate): NodeJS.ProcessEnv {
  const path = join(scratchFolder(), 'certificate.pem');
  writeFileSync(path, cert);
  return { NODE_EXTRA_CA_CERTS: path, SSL_CERT_FILE: path, CURL_CA_BUNDLE: path };
}
