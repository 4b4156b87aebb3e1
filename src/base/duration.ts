/** Milliseconds, or text such as `30m`, `1h30m`, `2.5s` or `3 days`. */
export type Duration = number | string;

const UNITS: readonly (readonly [symbol: string, ms: number, spelling: RegExp])[] = [
  ['d', 86_400_000, /^(d|days?)$/],
  ['h', 3_600_000, /^(h|hrs?|hours?)$/],
  ['m', 60_000, /^(m|mins?|minutes?)$/],
  ['s', 1000, /^(s|secs?|seconds?)$/],
  ['ms', 1, /^(ms|milliseconds?)$/],
];
const PART = /(\d{1,15}(?:\.\d{1,9})?)\s*([a-z]+)\s*/y;
const LONGEST_MS = 100 * 365 * 86_400_000;

export const DURATION_HINT = 'a duration with a unit, such as 90s, 30m, 1h30m or 7d, of at most 100 years';

/** Milliseconds, or undefined if this is not a duration. */
export function parseDuration(duration: Duration): number | undefined {
  const ms = typeof duration === 'number' ? duration : sumParts(duration.trim().toLowerCase());
  return ms >= 0 && ms <= LONGEST_MS ? Math.round(ms) : undefined;
}

function sumParts(text: string): number {
  let total = text === '' ? Number.NaN : 0;
  PART.lastIndex = 0;
  while (PART.lastIndex < text.length) {
    const [, amount, unit] = PART.exec(text) ?? [];
    const size = unit && UNITS.find(([, , spelling]) => spelling.test(unit))?.[1];
    if (!size) return Number.NaN;
    total += Number(amount) * size;
  }
  return total;
}

export function toMilliseconds(duration: Duration): number {
  const ms = parseDuration(duration);
  if (ms === undefined) throw new RangeError(`${JSON.stringify(duration)} is not ${DURATION_HINT}`);
  return ms;
}

export function formatDuration(ms: number): string {
  let rest = ms;
  let text = '';
  for (const [symbol, size] of UNITS) {
    if (rest >= size) text += `${Math.floor(rest / size)}${symbol}`;
    rest %= size;
  }
  return text || '0s';
}
