// What `check` and `check --faults` cannot see.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { CLIENTS, KEY, reply, run, saying } from './support.mjs';

const inShell = (client, rest) => ['bash', '--norc', '-c', `set -o pipefail; "$@" ${rest}`, 'bash', ...client];

function assertFailed({ code, stderr }, reason) {
  assert.equal(code, 1);
  assert.match(stderr, reason);
  assert.match(stderr, /^.*\n$/);
}

for (const [form, client] of Object.entries(CLIENTS)) {
  describe(`the ${form} client`, () => {
    for (const [fault, setting, reason] of [
      ['no key', { env: { ANTHROPIC_API_KEY: '' } }, /ANTHROPIC_API_KEY/],
      ['a line break in the key', { env: { ANTHROPIC_API_KEY: `${KEY}\r\nx-more: 1` } }, /ANTHROPIC_API_KEY/],
      ['a base URL with no scheme', { env: { ANTHROPIC_BASE_URL: 'localhost' } }, /ANTHROPIC_BASE_URL/],
      ['a blank prompt', { prompt: ' \n' }, /prompt is empty/],
    ]) {
      it(`names the cause and sends nothing, given ${fault}`, async () => {
        const outcome = await run(client, setting);
        assertFailed(outcome, reason);
        assert.deepEqual(outcome.requests, []);
      });
    }

    it('sends a prompt that is not UTF-8 with replacement characters', async () => {
      const { requests } = await run(client, { prompt: Buffer.from('café au lait', 'latin1') });
      assert.equal(requests[0].messages[0].content[0].text, 'caf\ufffd au lait');
    });

    it('prints what came, and fails, when max_tokens ends the reply', async () => {
      const outcome = await run(client, { replies: [reply([{ type: 'text', text: 'Half' }], 'max_tokens')] });
      assertFailed(outcome, /max_tokens/);
      assert.equal(outcome.stdout, 'Half\n');
    });

    it('fails when the disk is full', async () => {
      assertFailed(await run(inShell(client, '> /dev/full')), /ENOSPC/);
    });

    it('ends quietly when its reader leaves', async () => {
      const outcome = await run(inShell(client, '| head -1'), { replies: [saying('One\n'.repeat(100_000))] });
      assert.deepEqual([outcome.code, outcome.stdout, outcome.stderr], [141, 'One\n', '']);
    });

    it('keeps control characters from a terminal', async () => {
      const inTerminal = ['script', '-qec', `echo Hello | ${client.map((word) => `'${word}'`).join(' ')}`, '/dev/null'];
      const { stdout } = await run(inTerminal, { replies: [saying('a\x1b[2J\x9b\tb')], prompt: '' });
      assert.equal(stdout, 'a[2J\tb\r\n');
    });

    // At 200 times the speed, the limit of 300 seconds takes 1.5.
    const hurried = ['faketime', '-f', '+0 x200', ...client];

    it('gives up on a silence before the headers, and on one after them', async () => {
      assertFailed(await run(hurried, { replies: [() => {}] }), /sent nothing for 300 seconds/);
      assertFailed(await run(hurried, { replies: [(response) => response.write(':\n')] }), /sent nothing for 300/);
    });

    it('waits beyond that limit while bytes arrive', async () => {
      const slowly = (response) => {
        const pings = setInterval(() => response.write(':\n'), 20);
        setTimeout(() => {
          clearInterval(pings);
          response.end(saying('Done.'));
        }, 2500);
      };
      assert.equal((await run(hurried, { replies: [slowly] })).stdout, 'Done.\n');
    });
  });
}

it('defaults to the address of the API', async () => {
  // Replaces the function that would connect.
  const stub = `import https from 'node:https';
    import { syncBuiltinESMExports } from 'node:module';
    https.request = ({ hostname, port, path }) => { throw [hostname, port, path].join(' '); };
    syncBuiltinESMExports();`;
  const [node, source] = CLIENTS.uncompiled;
  const command = [node, '--import', `data:text/javascript,${encodeURIComponent(stub)}`, source];
  assertFailed(await run(command, { env: { ANTHROPIC_BASE_URL: '' } }), /^api\.anthropic\.com 443 \/v1\/messages$/m);
});
