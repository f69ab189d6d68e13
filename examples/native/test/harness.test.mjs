// Needs the harness, which `npm ci` builds at the root.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { CLIENTS } from './support.mjs';

const root = join(import.meta.dirname, '../../..');
const harness = (...args) =>
  spawnSync(process.execPath, ['dist/claude-rx-harness.cjs', ...args], { cwd: root, input: 'Hello', encoding: 'utf8' });

for (const [form, client] of Object.entries(CLIENTS)) {
  it(`the ${form} client passes check`, () => {
    const { status, stdout } = harness('check', '--', ...client);
    assert.equal(status, 0, stdout);
  });

  it(`the ${form} client fails only the fault scenario that its README names`, () => {
    const { stdout } = harness('check', '--faults', '--', ...client);
    assert.deepEqual(stdout.match(/^\S+(?= +fail )/gm), ['text-half-character'], stdout);
  });
}

it('the source has at most 250 lines, blank lines and comments included', () => {
  assert.ok(readFileSync(CLIENTS.uncompiled[1], 'utf8').trimEnd().split('\n').length <= 250);
});
