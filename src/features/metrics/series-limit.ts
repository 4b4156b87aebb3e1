/** For each metric. Label values come from definitions, but nothing limits how many are defined. */
const MAX_SERIES = 5000;
const OVERFLOW = '(other)';

/** Passes label sets through until it has seen `limit` different ones, and lumps any further ones together. */
export function seriesLimit(limit = MAX_SERIES): (...values: string[]) => string[] {
  const seen = new Set<string>();
  return (...values) => {
    const key = JSON.stringify(values);
    if (seen.size < limit) seen.add(key);
    return seen.has(key) ? values : values.map(() => OVERFLOW);
  };
}
