import type { Tool } from './tool.js';

/** Tells the date, the 24-hour time and the UTC offset in an IANA time zone: `2026-10-17 09:59:03 +01:00 (Saturday)`. */
export const localTime: Tool<{ timezone: string }> = {
  name: 'local_time',
  description: 'Get the current date, 24-hour time and UTC offset in a time zone.',
  input: {
    type: 'object',
    properties: { timezone: { type: 'string', description: 'An IANA time zone name, such as Europe/London.' } },
    required: ['timezone'],
  },
  run({ timezone }) {
    const parts = formatIn(timezone).formatToParts(Date.now());
    const now = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
    const offset = now.timeZoneName?.replace('GMT', '') || '+00:00';
    return `${now.year}-${now.month}-${now.day} ${now.hour}:${now.minute}:${now.second} ${offset} (${now.weekday})`;
  },
};

function formatIn(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat('en-US', {
      timeZone,
      weekday: 'long',
      year: 'numeric',
      month: '2-digit',
      day: '2-digit',
      hour: '2-digit',
      minute: '2-digit',
      second: '2-digit',
      hourCycle: 'h23',
      timeZoneName: 'longOffset',
    });
  } catch {
    throw new Error(`Unknown time zone "${timeZone}". Use an IANA name, such as Europe/London.`);
  }
}
