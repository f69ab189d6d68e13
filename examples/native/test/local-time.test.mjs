import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, describe, it } from 'node:test';
import { CLIENTS, reply, run, saying } from './support.mjs';

// Each has something of its own: a hemisphere, a part of an hour, a negative saving, or a change at 24:00 or -1:00.
// Node and the system each bring zone data. If one zone alone differs in 2040, see whether its law has changed.
const ZONES = `UTC Etc/GMT+5 Europe/London Europe/Dublin America/New_York America/St_Johns America/Nuuk Asia/Jerusalem
  Africa/Cairo Asia/Kathmandu Australia/Sydney Australia/Lord_Howe Pacific/Chatham Pacific/Kiritimati Pacific/Marquesas
  America/Santiago America/Sao_Paulo America/Argentina/Buenos_Aires Antarctica/Troll`.split(/\s+/);
// In 2005 both kinds of file use their table, in 2024 only fat files do, and in 2040 neither does.
const YEARS = [2005, 2024, 2040];
const DAY = 86_400;

const folder = mkdtempSync(join(tmpdir(), 'zones-'));
after(() => rmSync(folder, { recursive: true }));
for (const kind of ['fat', 'slim']) {
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  execFileSync('zic', ['-b', kind, '-d', join(folder, kind), '/usr/share/zoneinfo/tzdata.zi'], { env });
}

/** What `Intl` says, in the client's format. Swedish dates are ISO dates. */
function timeByIntl(timeZone, second) {
  const time = new Date(second * 1000).toLocaleString('sv', { timeZone, timeZoneName: 'longOffset' });
  const [, date, clock, offset] = /(\S+) (\S+) GMT(.*)/.exec(time);
  return `${date}T${clock}${offset.replace('−', '-') || '+00:00'}`;
}

/** The last second before, and the first after, each change of a zone's offset between two times. */
function changes(zone, from, until) {
  const isSame = timeByIntl(zone, from).slice(-6) === timeByIntl(zone, until).slice(-6);
  if (isSame && until - from < 100 * DAY) return [];
  if (until - from === 1) return [from, until];
  const middle = Math.floor((from + until) / 2);
  return [...changes(zone, from, middle), ...changes(zone, middle, until)];
}

/** The tool results for a call with each of `zones`, while the client's clock stands at `second`. */
async function resultsFor(client, zones, kind, second = 0) {
  const calls = zones.map((timezone, at) => ({
    type: 'tool_use',
    id: `toolu_${at}`,
    name: 'local_time',
    input: { timezone },
  }));
  const clock = new Date(second * 1000).toISOString().slice(0, 19).replace('T', ' ');
  const env = { TZ: 'UTC', TZDIR: join(folder, kind) };
  const replies = [reply(calls, 'tool_use'), saying('Done.')];
  const { code, stderr, requests } = await run(['faketime', '--exclude-monotonic', '-f', clock, ...client], {
    replies,
    env,
  });
  assert.equal(code, 0, stderr);
  return requests[1].messages[2].content;
}

const startOf = (year) => Date.UTC(year, 0) / 1000;
const newYears = YEARS.flatMap((year) => [startOf(year) - 1, startOf(year)]);
const allChanges = YEARS.flatMap((year) => ZONES.flatMap((zone) => changes(zone, startOf(year), startOf(year + 1))));
const MOMENTS = {
  compiled: [...new Set([...newYears, ...allChanges])],
  // Node starts slowly, and runs the same arithmetic.
  uncompiled: YEARS.flatMap((year) => [startOf(year), startOf(year) + 180 * DAY]),
};

for (const [form, client] of Object.entries(CLIENTS)) {
  describe(`local_time of the ${form} client`, () => {
    for (const kind of ['fat', 'slim']) {
      it(`agrees with Intl at ${MOMENTS[form].length} moments, with ${kind} zone files`, async () => {
        for (const second of MOMENTS[form]) {
          const results = await resultsFor(client, ZONES, kind, second);
          assert.deepEqual(
            results.map(({ content }, at) => `${ZONES[at]} ${content}`),
            ZONES.map((zone) => `${zone} ${timeByIntl(zone, second)}`),
          );
        }
      });
    }

    it('gives one and the same error for every name that is no zone, even if it leads to a zone file', async () => {
      const outside = join(folder, 'Outside');
      for (const copy of [outside, join(folder, 'fat/localtime')]) copyFileSync(join(folder, 'fat/UTC'), copy);
      writeFileSync(join(folder, 'fat/NOTES'), 'This is no TZif file.');
      const paths = ['../Outside', 'Europe/../../Outside', 'Europe/../UTC', '..\\Outside', '%2e%2e/Outside', outside];
      const others = ['localtime', 'NOTES', 'Europe', 'UTC/', '/UTC', 'UTC\0x', 'UTC\n', 'A'.repeat(5000), '', 7, null];
      const [unknown, ...results] = await resultsFor(client, ['Mars/Olympus', ...paths, ...others], 'fat');
      assert.match(unknown.content, /no such zone/);
      assert.equal(results.length, paths.length + others.length);
      for (const { content, is_error } of results) assert.deepEqual([content, is_error], [unknown.content, true]);
    });
  });
}
