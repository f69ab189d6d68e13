/** Only a number with 16 digits, or with an exponent of three, can differ from the double that stands for it. */
const MAY_ROUND = /[\d.]{16}|\de[+-]?\d{3}/i;
const STRING_OR_NUMBER = /"[^"]*"|\d[\d.e+-]*/gi;

/** Whether parsing `json` changes the digits of a number in it. */
export function losesDigits(json: string): boolean {
  if (!MAY_ROUND.test(json)) return false;
  for (const [token] of json.replace(/\\./g, '').matchAll(STRING_OR_NUMBER)) {
    if (!token.startsWith('"') && digitsOf(token) !== digitsOf(`${Number(token)}`)) return true;
  }
  return false;
}

/** Whether `value`, whose text is not known, holds a number so large that parsing may have changed it. */
export function mayHaveLostDigits(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && Object.values(value ?? {}).some(mayHaveLostDigits);
}

/** The significant digits. Zero and `Infinity` have none. */
function digitsOf(number: string): string | undefined {
  return /[1-9](\d*[1-9])?/.exec(number.replace(/\.|e.*/gi, ''))?.[0];
}
