import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';

/** A private key and its certificate in PEM, named as `https.createServer` takes them. */
export interface Certificate {
  readonly key: string;
  readonly cert: string;
}

const DAY_MS = 86_400_000;

/** Makes a self-signed certificate for `localhost` and `127.0.0.1` that is valid for 30 days. Trust `cert` as a CA. */
export function makeCertificate(): Certificate {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(objectId('2a8648ce3d040302'));
  const commonName = sequence(objectId('550403'), der(0x0c, Buffer.from('claude-rx-harness')));
  const name = sequence(der(0x31, commonName));
  const hosts = sequence(der(0x82, Buffer.from('localhost')), der(0x87, Buffer.of(127, 0, 0, 1)));
  const subjectAltName = sequence(objectId('551d11'), der(0x04, hosts));
  const version3 = der(0xa0, der(0x02, Buffer.of(2)));
  // The leading 1 keeps the integer positive and its encoding minimal.
  const serial = der(0x02, Buffer.of(1), randomBytes(15));
  const validity = sequence(time(Date.now() - DAY_MS), time(Date.now() + 30 * DAY_MS));
  const subjectKey = publicKey.export({ type: 'spki', format: 'der' });
  const extensions = der(0xa3, sequence(subjectAltName));

  const body = sequence(version3, serial, ecdsaWithSha256, name, validity, name, subjectKey, extensions);
  const signature = der(0x03, Buffer.of(0), sign('sha256', body, privateKey));
  return {
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
    cert: new X509Certificate(sequence(body, ecdsaWithSha256, signature)).toString(),
  };
}

// Node reads certificates but cannot write one, and openssl may not be installed.
function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const size = content.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.of(tag, ...length), content]);
}

function sequence(...parts: Buffer[]): Buffer {
  return der(0x30, ...parts);
}

function objectId(hex: string): Buffer {
  return der(0x06, Buffer.from(hex, 'hex'));
}

function time(ms: number): Buffer {
  return der(0x17, Buffer.from(`${new Date(ms).toISOString().replace(/\D/g, '').slice(2, 14)}Z`));
}
