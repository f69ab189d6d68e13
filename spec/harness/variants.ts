import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const RIGHT = readFileSync(join(__dirname, 'right-client.cjs'), 'utf8');
const root = mkdtempSync(join(tmpdir(), 'claude-rx-variants-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

/** The right client as a program, with each passage of `edits` replaced by the one after it. */
export function variant(...edits) {
  let source = RIGHT;
  for (let at = 0; at < edits.length; at += 2) {
    if (source.split(edits[at]).length !== 2) throw new Error(`the right client does not hold ${edits[at]} once`);
    source = source.replace(edits[at], () => edits[at + 1]);
  }
  // A variant that does not parse would fail for the wrong reason.
  new Function(source);
  const path = join(mkdtempSync(join(root, 'client-')), 'client.cjs');
  writeFileSync(path, source);
  return { command: [process.execPath, path], env: { PATH: process.env.PATH } };
}

// Passages that many variants replace.
export const STDIN = "readFileSync(0, 'utf8')";
export const PRINT = 'const print = (text) => process.stdout.write(text);';
export const NEWLINE = "if (blocks.some((block) => block.text)) print('\\n');";
export const TIME = "now.toLocaleString('sv', { timeZone, timeZoneName: 'longOffset' })";
export const PARSE = "JSON.parse(data.splice(0).join('\\n'))";
export const ECHO = "{ role: 'assistant', content }";
export const TURN = 'await receive(await post(messages))';
export const REFUSED = "const raw = (await response.take(9).toArray()).join('');";
export const CUT_SHORT = "if (!stop) throw new Error('the reply was cut short');";
export const STOPPED = "if (stop !== 'tool_use' && stop !== 'end_turn') throw new Error(`stopped for ${stop}`);";
export const REPORT = "console.error(error.message.replaceAll(key, '***'));";

/** An edit that tries each request again, up to twice, after the wait in ms that `wait` works out from `response`. */
export const retrying = (wait) => [
  REFUSED,
  `${REFUSED}
  const wait = ${wait};
  if (response.statusCode >= 429 && wait < 60000 && (post.tries = (post.tries ?? 0) + 1) < 3)
    return new Promise((resolve) => setTimeout(resolve, wait)).then(() => post(messages));`,
];
