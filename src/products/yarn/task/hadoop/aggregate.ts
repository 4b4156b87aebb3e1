import { asText, type Block, type Blocks, blockOf, linesOf } from '../lines.js';
import { pack, unpack } from './pairs.js';

// Hadoop's Aggregate package: a key such as `LongValueSum:apples` says what to do with its values.
// They arrive in the order of their bytes.

interface Aggregator {
  add(value: string): void;
  report(): string;
}

const shown = (bytes: string): string => JSON.stringify(asText(bytes.slice(0, 100)));

function longOf(value: string): bigint {
  if (!/^[+-]?\d+$/.test(value)) throw new Error(`${shown(value)} is not a whole number`);
  return BigInt(value);
}

function doubleOf(value: string): number {
  if (!/^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i.test(value))
    throw new Error(`${shown(value)} is not a number`);
  return Number(value);
}

/** As Java prints a double. */
function doubleText(number: number): string {
  const size = Math.abs(number);
  const text = size === 0 || (size >= 1e-3 && size < 1e7) ? String(number) : number.toExponential();
  return text.replace(/^(-?\d+)(?=e|$)/, '$1.0').replace(/e\+?/, 'E');
}

function fold<Total>(
  read: (value: string) => Total,
  merge: (total: Total, value: Total) => Total,
  print: (total: Total) => string = String,
): Aggregator {
  let total: Total | undefined;
  return {
    add(value): void {
      total = total === undefined ? read(value) : merge(total, read(value));
    },
    report: () => (total === undefined ? '' : print(total)),
  };
}

function uniqueCount(): Aggregator {
  let count = 0;
  let last: string | undefined;
  return {
    add(value): void {
      if (value !== last) count++;
      last = value;
    },
    report: () => String(count),
  };
}

/** Of how often each value came: the number of values, the least, median, most, mean and standard deviation. */
function histogram(): Aggregator {
  const counts = new Map<string, number>();
  return {
    add(value): void {
      const tab = value.lastIndexOf('\t');
      const [name, times] =
        tab < 0 ? [value, 1] : [value.slice(0, tab), Number(longOf(value.slice(tab + 1)))];
      counts.set(name, (counts.get(name) ?? 0) + times);
    },
    report(): string {
      const sorted = [...counts.values()].sort((a, b) => a - b);
      const meanOf = (numbers: number[]): number =>
        numbers.reduce((sum, number) => sum + number) / numbers.length;
      const mean = meanOf(sorted);
      const deviation = Math.sqrt(meanOf(sorted.map((count) => (count - mean) ** 2)));
      const marks = [sorted.length, sorted[0], sorted[sorted.length >> 1], sorted.at(-1)];
      return [...marks, doubleText(mean), doubleText(deviation)].join('\t');
    },
  };
}

const larger = <Value>(a: Value, b: Value): Value => (a > b ? a : b);
const smaller = <Value>(a: Value, b: Value): Value => (a < b ? a : b);

const AGGREGATORS: Readonly<Record<string, () => Aggregator>> = {
  LongValueSum: () => fold(longOf, (a, b) => a + b),
  LongValueMax: () => fold(longOf, larger),
  LongValueMin: () => fold(longOf, smaller),
  DoubleValueSum: () => fold(doubleOf, (a, b) => a + b, doubleText),
  StringValueMax: () => fold(String, larger),
  StringValueMin: () => fold(String, smaller),
  UniqValueCount: uniqueCount,
  ValueHistogram: histogram,
};
const BY_PREFIX = new Map(
  Object.entries(AGGREGATORS).map(([name, make]) => [`${name.toLowerCase()}:`, make]),
);

function aggregatorFor(key: string): Aggregator {
  const make = BY_PREFIX.get(key.slice(0, key.indexOf(':') + 1).toLowerCase());
  if (!make)
    throw new Error(`a key must start with one of ${Object.keys(AGGREGATORS).join(', ')}, and a colon`);
  return make();
}

export async function* aggregate(records: Blocks): AsyncGenerator<Block> {
  let group: { key: string; aggregator: Aggregator } | undefined;
  const result = (): string[] =>
    group ? [pack(group.key.slice(group.key.indexOf(':') + 1), group.aggregator.report())] : [];
  for await (const block of records) {
    const finished: string[] = [];
    for (const [key, value] of linesOf(block).map(unpack)) {
      try {
        if (key !== group?.key) {
          finished.push(...result());
          group = { key, aggregator: aggregatorFor(key) };
        }
        group.aggregator.add(value);
      } catch (error) {
        throw new Error(`The key ${shown(key)} cannot be aggregated: ${(error as Error).message}.`);
      }
    }
    if (finished.length > 0) yield blockOf(finished);
  }
  if (group) yield blockOf(result());
}
