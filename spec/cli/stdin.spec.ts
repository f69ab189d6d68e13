// A short input is read without a stream, and the stream takes over from there. No byte may be lost or repeated.
import { reply } from '../../src/testing/index.js';
import { folder, shell } from '../support/cli.js';
import { serve } from '../support/server.js';

const numbered = (size) =>
  Array.from({ length: size }, (_, at) => at)
    .join('é')
    .slice(0, size);
const NON_BLOCKING = `perl -MFcntl -e 'fcntl(STDIN, F_SETFL, O_NONBLOCK); exec @ARGV'`;

describe.each([
  ['a pipe', 'cat prompt | claude-rx'],
  ['a file', 'claude-rx < prompt'],
  ['a pipe that pauses', '(head -c 10 prompt; sleep 1; tail -c +11 prompt) | claude-rx'],
  ['a non-blocking pipe that pauses', `(head -c 10 prompt; sleep 1; tail -c +11 prompt) | ${NON_BLOCKING} claude-rx`],
])('%s', (_, line) => {
  it.each([
    ['a short prompt', numbered(100)],
    ['a prompt of exactly 64 KiB', 'x'.repeat(2 ** 16)],
    ['a long prompt', numbered(200_000)],
  ])('delivers %s whole', async (_, prompt) => {
    const server = await serve([reply('Hi')]);
    expect(await shell(server.url, line, { cwd: folder({ prompt }) })).toEqual({ code: 0, stdout: 'Hi\n', stderr: '' });
    expect(server.requests[0].raw.includes(`"${prompt}"`)).toBe(true);
  });
});
