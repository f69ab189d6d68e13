/** A private key and its certificate in PEM, named as `https.createServer` takes them. */
export interface Certificate {
  readonly key: string;
  readonly cert: string;
}

/** Makes a self-signed certificate for `localhost` and `127.0.0.1`. Trust `cert` as a CA. */
export async function makeCertificate(): Promise<Certificate> {
  // It takes longer to load than the rest of the harness, and only --https needs it.
  const { generate } = await import('selfsigned');
  const [DNS_NAME, IP_ADDRESS] = [2, 7] as const;
  const altNames = [
    { type: DNS_NAME, value: 'localhost' },
    { type: IP_ADDRESS, ip: '127.0.0.1' },
  ];
  const { private: key, cert } = await generate([{ name: 'commonName', value: 'claude-rx-harness' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames }],
  });
  return { key, cert };
}
