import { z } from 'zod';

export const TIME_HINT = 'a time with its zone, such as 2027-01-31T17:00:00Z, or a date, such as 2027-01-31';

const SPELLING =
  /^(\d{4})[-/](\d\d)[-/](\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?))?$/i;
const isoTime = z.iso.datetime({ offset: true });

/**
 * Milliseconds since the epoch. A date alone is its start in UTC.
 * Undefined for a time with no zone, or a date that does not begin with its year, since either could mean several.
 */
export function parseTime(text: string): number | undefined {
  const [, year, month, day, time = '00:00', seconds = ':00', hours, minutes = '00'] =
    SPELLING.exec(text.trim()) ?? [];
  const iso = `${year}-${month}-${day}T${time}${seconds}${hours ? `${hours}:${minutes}` : 'Z'}`;
  return isoTime.safeParse(iso).success ? Date.parse(iso) : undefined;
}
