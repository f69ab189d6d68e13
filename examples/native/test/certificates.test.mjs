import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, describe, it } from 'node:test';
import { CLIENTS, run } from './support.mjs';

const folder = mkdtempSync(join(tmpdir(), 'certificates-'));
after(() => rmSync(folder, { recursive: true }));

/** A certificate for a host name, valid for two days. With no issuer, it is an authority. */
function certify(name, issuer) {
  const [keyFile, file] = ['key', 'pem'].map((ending) => join(folder, `${name}-${issuer?.name}.${ending}`));
  const request = 'req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  const names = ['-subj', `/CN=${name}`, '-addext', `subjectAltName=DNS:${name}`];
  const signer = issuer ? ['-CA', issuer.file, '-CAkey', issuer.keyFile] : [];
  execFileSync('openssl', [...request, ...names, ...signer, '-keyout', keyFile, '-out', file], { stdio: 'pipe' });
  return { name, keyFile, file, key: readFileSync(keyFile), cert: readFileSync(file) };
}

const trusted = certify('trusted');
const valid = certify('localhost', trusted);
const forAnotherHost = certify('other.test', trusted);
const fromUnknownAuthority = certify('localhost', certify('unknown'));
const env = { NODE_EXTRA_CA_CERTS: trusted.file };

function assertRejected({ code, stderr, requests }, reason) {
  assert.deepEqual({ code, requests }, { code: 1, requests: [] });
  assert.match(stderr, reason);
}

for (const [form, client] of Object.entries(CLIENTS)) {
  describe(`over HTTPS, the ${form} client`, () => {
    it('accepts a certificate for its host from a trusted authority', async () => {
      const { code, stdout } = await run(client, { tls: valid, env });
      assert.deepEqual({ code, stdout }, { code: 0, stdout: 'Done.\n' });
    });

    it('sends nothing to a server with a certificate for another host', async () => {
      assertRejected(await run(client, { tls: forAnotherHost, env }), /does not match/);
    });

    it('sends nothing to an IP address that the certificate does not name', async () => {
      assertRejected(await run(client, { tls: valid, env, host: '127.0.0.1' }), /does not match|handshake failed/);
    });

    it('sends nothing to a server with a certificate from an unknown authority', async () => {
      assertRejected(await run(client, { tls: fromUnknownAuthority, env }), /unable to verify/);
    });

    it('sends nothing to a server with an expired certificate', async () => {
      assertRejected(await run(['faketime', '-f', '+3d', ...client], { tls: valid, env }), /expired/);
    });
  });
}
