import { isString } from '../protocol/json.js';
import { keeps } from './value-rules.js';

const TIME = /^([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(z|[+-]([01]\d|2[0-3]):[0-5]\d)$/i;
const DURATION = /^P(?!$)(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(?!$)(\d+H)?(\d+M)?(\d+([.,]\d+)?S)?)?)$/;
const LABEL = /^(?!-)[a-z\d-]{1,63}(?<!-)$/i;
const OCTET = /^(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)$/;

function isDate(text: string): boolean {
  // `Date` rolls 30 February over into March, and `toJSON` gives `null` for what it cannot read.
  return (new Date(`${text}T00:00Z`).toJSON() as string | null)?.slice(0, 10) === text;
}

function isHostname(text: string): boolean {
  return text.length <= 253 && text.split('.').every((label) => LABEL.test(label));
}

/** The formats that the API knows. */
const FORMATS = new Map<string, (text: string) => boolean>([
  ['date', isDate],
  ['time', (text) => TIME.test(text)],
  ['date-time', (text) => isDate(text.slice(0, 10)) && /^t/i.test(text.slice(10)) && TIME.test(text.slice(11))],
  ['duration', (text) => DURATION.test(text)],
  ['email', (text) => isHostname(/^[^\s@]+@(.+)$/.exec(text)?.[1] ?? '')],
  ['hostname', isHostname],
  ['uri', (text) => /^[a-z][a-z\d+.-]*:\S*$/i.test(text)],
  ['ipv4', (text) => text.split('.').length === 4 && text.split('.').every((octet) => OCTET.test(octet))],
  ['ipv6', (text) => /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`)],
  ['uuid', (text) => /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)],
]);

/** Like `keeps`, but also checks the keyword `format`. An unknown format is not checked. */
export function keepsWithFormats(keyword: string, rule: unknown, value: unknown): boolean | undefined {
  const hasFormat = keyword === 'format' && FORMATS.get(String(rule));
  return hasFormat ? !isString(value) || hasFormat(value) : keeps(keyword, rule, value);
}
