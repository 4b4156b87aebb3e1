import { MAX_COUNTERS } from './limits.js';

export interface Counter {
  group: string;
  name: string;
  value: number;
}

/** The sums. New counters beyond the limit are left out. */
export function addCounters(totals: readonly Counter[], more: readonly Counter[] = []): Counter[] {
  const sums = totals.map((counter) => ({ ...counter }));
  for (const counter of more) {
    const sum = sums.find(({ group, name }) => group === counter.group && name === counter.name);
    if (sum) sum.value += counter.value;
    else if (sums.length < MAX_COUNTERS) sums.push({ ...counter });
  }
  return sums;
}
