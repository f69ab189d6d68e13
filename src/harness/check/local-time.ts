const MINUTE_MS = 60_000;

/**
 * What a `local_time` result lacks, or `undefined` when it is right for some moment between `from` and `to`.
 * The wording is the client's own, so this looks only for the numbers.
 */
export function missingFromTime(result: string, timeZone: string, from: number, to: number): string | undefined {
  const gaps: (string | undefined)[] = [];
  for (let at = from - (from % MINUTE_MS); at <= to; at += MINUTE_MS) gaps.push(missingAt(result, timeZone, at));
  return gaps.includes(undefined) ? undefined : gaps.at(-1);
}

function missingAt(result: string, timeZone: string, at: number): string | undefined {
  // Swedish dates are ISO dates, and its minus is U+2212.
  const truth = new Date(at).toLocaleString('sv', { timeZone, timeZoneName: 'longOffset' }).replace('−', '-');
  const [, year, month, day, time, sign, hours, minutes] =
    /(\d+)-(\d+)-0?(\d+) (\d+:\d+):\d+ GMT([+-])0?(\d+):(\d+)/.exec(truth) ?? [];
  const monthName = new Date(at).toLocaleString('en', { timeZone, month: 'short' });
  const text = result.replaceAll('−', '-');
  const has = (pattern: string, where = text): boolean => new RegExp(`${pattern}(?!\\d)`, 'i').test(where);

  const withoutClock = text.replace(/\d+(:\d\d)+/g, ' ');
  const hasNumber = (number?: string): boolean => has(`(?<!\\d)0?${Number(number)}`, withoutClock);
  if (!hasNumber(year) || !hasNumber(day) || !(hasNumber(month) || has(monthName))) return `the date in ${truth}`;
  if (!has(`(?<![\\d+-])${time?.replace(/^0/, '0?')}`) || has('\\d\\s*[ap]m\\b')) return `the 24-hour time in ${truth}`;
  const offset = `[${sign}]0?${hours}(:?${minutes})${minutes === '00' ? '?(?!:)' : ''}`;
  return has(offset, text.replace(/\d{4}-\d\d-\d\d/, '')) ? undefined : `the offset in ${truth}`;
}
