const MINUTE_MS = 60_000;
// Intl knows an abbreviation such as IST only in a locale of the same region.
const LOCALES = ['en-US', 'en-GB', 'en-CA', 'en-AU', 'en-IN', 'ja'];
const OFFSET = /(?<!\d)[+-]\d{1,5}([:.]\d\d?)*/g;

/**
 * What a `local_time` result lacks, or `undefined` when it is right for some moment between `from` and `to`.
 * A client may use any format, so this looks only for the date, the time and the offset.
 */
export function missingFromTime(result: string, timeZone: string, from: number, to: number): string | undefined {
  // Split 20260307T2105 and 2026-03-07 with spaces. Then a colon marks a time of day, and a dash marks an offset.
  const text = result
    .replaceAll('−', '-')
    .replace(/\b(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)?/g, '$1 $2 $3 $4:$5')
    .replace(/(?<![\d:])(\d{1,4})-(\w{1,3})-(\d{1,4})/g, '$1 $2 $3');
  const gaps: (string | undefined)[] = [];
  for (let at = from - (from % MINUTE_MS); at <= to; at += MINUTE_MS)
    gaps.push(missingAt(text, timeZone, new Date(at)));
  if (gaps.includes(undefined)) return undefined;
  // The run may span several minutes. Report what is missing for the minute that the result names, if any.
  return gaps.find((gap) => !gap?.includes('24-hour')) ?? gaps.at(-1);
}

function missingAt(text: string, timeZone: string, at: Date): string | undefined {
  // The Swedish locale writes ISO dates, with U+2212 as the minus sign.
  const truth = at.toLocaleString('sv', { timeZone, timeZoneName: 'longOffset' }).replace('−', '-');
  const [, date = '', hour, minute, offset = ''] = /(\S+) (\d+):(\d+):\d+ GMT(.*)/.exec(truth) ?? [];
  const clock = new RegExp(`(?<![\\d+-]|\\d:)0?${Number(hour)}[:.h]${minute}([:.]\\d\\d([.,]\\d+)?)?(?!\\d)`);
  if (!clock.test(text)) return `the 24-hour time in ${truth}`;
  const rest = text.replace(clock, ' ');
  if (!hasOffset(rest, minutesOf(offset), namesOf(timeZone, at))) return `the offset in ${truth}`;
  return hasDate(rest.replace(OFFSET, ' '), date) ? undefined : `the date in ${truth}`;
}

/** A zone's name, as `date` prints it, counts as the offset unless the text also has a wrong offset. */
function hasOffset(text: string, minutes: number, names: readonly string[]): boolean {
  const offsets = (text.match(OFFSET) ?? []).map(minutesOf);
  const words = ` ${text.replace(/[^\w-]/g, ' ')} `;
  const hasWord = (word: string | number): boolean => words.includes(` ${word} `);
  return offsets.includes(minutes) || hasWord(minutes * 60) || (offsets.length === 0 && names.some(hasWord));
}

/** An offset such as +05:30, +0530, +5.5 or -3, in minutes. */
function minutesOf(offset: string): number {
  const [, sign, hours, minutes = 0] = /^([+-])(\d\d?(?:\.\d+)?):?(\d\d)?(?::00)?$/.exec(offset) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

function namesOf(timeZone: string, at: Date): string[] {
  const nameIn = (locale: string, timeZoneName: 'short' | 'long'): string =>
    new Intl.DateTimeFormat(locale, { timeZone, timeZoneName })
      .formatToParts(at)
      .findLast(({ type }) => type === 'timeZoneName')?.value ?? timeZone;
  return [nameIn('en', 'long'), ...LOCALES.map((locale) => nameIn(locale, 'short'))];
}

/** Year, month and day may come in any order, but each needs a number of its own. */
function hasDate(text: string, isoDate: string): boolean {
  const [year = 0, month = 0, day = 0] = isoDate.split('-').map(Number);
  const monthName = new Date(isoDate).toLocaleString('en', { timeZone: 'UTC', month: 'short' });
  const numbers = (text.replace(/\d+(:\d\d)+/g, ' ').match(/\d+/g) ?? []).map(Number);
  if (new RegExp(`\\b${monthName}`, 'i').test(text)) numbers.push(month);
  const wanted = [numbers.includes(year) ? year : year % 100, month, day];
  const count = (list: number[], number: number): number => list.filter((other) => other === number).length;
  return wanted.every((number) => count(numbers, number) >= count(wanted, number));
}
