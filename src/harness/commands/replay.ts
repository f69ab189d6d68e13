import { parseArgs } from 'node:util';
import { makeCertificate } from '../certificate.js';
import { trustVariables } from '../environment.js';
import { isSynthetic, loadRecordings } from '../recordings.js';
import { startReplay } from '../replay.js';
import { say } from '../terminal.js';
import { folderOf, portOf, speedOf } from './arguments.js';
import { keepServing } from './keep-serving.js';

/** `replay DIR [-- COMMAND…]`: serves a folder of recordings. */
export async function replay(args: string[], client: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: { speed: { type: 'string' }, port: { type: 'string' }, https: { type: 'boolean' } },
  });
  const dir = folderOf(positionals);
  const settings = { speed: speedOf(values.speed), port: portOf(values.port) };
  const recordings = loadRecordings(dir);
  const tls = values.https ? await makeCertificate() : undefined;
  const trust = tls && trustVariables(tls);
  const server = await startReplay({ dir: recordings, tls, ...settings });

  say(`this is a replay of ${isSynthetic(recordings) ? 'synthetic ' : ''}recordings in ${dir}, not the live API`);
  if (trust && client.length === 0) say(`the certificate to trust is ${trust.SSL_CERT_FILE}`);
  return keepServing(server, client, trust);
}
