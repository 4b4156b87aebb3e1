import { WHOLE_KEY } from '../../streaming/field-specs.js';
import type { KeyField, Rules } from '../../streaming/rules.js';
import { asBytes, eachLine } from '../lines.js';
import type { Order } from '../sort.js';
import { keyOf } from './pairs.js';

// Hadoop's partitioners and comparators. A comparator is turned into a prefix whose bytes sort in its order,
// so that every job is sorted and merged as plain lines are. A prefix has only the characters `!` to `~`.

/** Nothing if the key ends before it. */
function partOf(
  key: string,
  separator: string,
  { field, char, endField, endChar }: KeyField,
): string | undefined {
  const startOf = (number: number): number => {
    let at = 0;
    for (let passed = 1; passed < number; passed++) {
      const next = key.indexOf(separator, at);
      if (next < 0) return Infinity;
      at = next + separator.length;
    }
    return at;
  };
  const start = startOf(field) + char - 1;
  if (start >= key.length) return undefined;
  if (endField === 0) return key.slice(start);
  return key.slice(
    start,
    endChar > 0 ? startOf(endField) + endChar : startOf(endField + 1) - separator.length,
  );
}

/** Java's hash of signed bytes, so that a key lands in the same part as it does in Hadoop. */
function hashOf(bytes: string, seed: number): number {
  let hash = seed;
  for (let at = 0; at < bytes.length; at++)
    hash = (Math.imul(hash, 31) + ((bytes.charCodeAt(at) << 24) >> 24)) | 0;
  return hash;
}

const FIRST = '!';
const MIRROR = FIRST.charCodeAt(0) + '~'.charCodeAt(0);

/** Reverses the order of codes of which none is the start of another. */
function mirrored(code: string): string {
  let result = '';
  for (let at = 0; at < code.length; at++) result += String.fromCharCode(MIRROR - code.charCodeAt(at));
  return result;
}

const textCode = (text: string): string => `${Buffer.from(text, 'latin1').toString('hex')}${FIRST}`;

/** Exact at any length. As for `sort -n`, blanks before the number are skipped, and what is no number is 0. */
function numberCode(text: string): string {
  const [, sign, whole = '', decimals = ''] = /^[ \t]*(-?)0*(\d*)(?:\.(\d*[1-9]))?/.exec(text) ?? [];
  if (whole === '' && decimals === '') return '1';
  const length = String(whole.length);
  const size = `${length.length}${length}${whole}${decimals}${FIRST}`;
  return sign ? `0${mirrored(size)}` : `2${size}`;
}

function codeOf(key: string, separator: string, by: KeyField): string {
  const part = partOf(key, separator, by);
  const code = part === undefined ? FIRST : `=${(by.numeric ? numberCode : textCode)(part)}`;
  return by.reverse ? mirrored(code) : code;
}

export function keyOrder({ keySeparator, partitionBy, sortBy }: Rules): Order {
  const separator = asBytes(keySeparator);
  const hashOfKey = (key: string): number =>
    partitionBy?.reduce((hash, by) => hashOf(partOf(key, separator, by) ?? '', hash), 0) ?? hashOf(key, 1);
  const partitionOf = (record: string, partitions: number): number =>
    (hashOfKey(keyOf(record)) & 0x7fffffff) % partitions;
  if (sortBy.length === 0)
    return { partitionOf, toSortable: (record) => record, fromSortable: (block) => block };

  // Keys that tie go by their bytes, in the direction of the last field, so that equal keys stay together.
  const fields = sortBy.at(-1)?.reverse ? [...sortBy, { ...WHOLE_KEY, reverse: true }] : sortBy;
  return {
    partitionOf,
    toSortable(record): string {
      const key = keyOf(record);
      return `${fields.map((by) => codeOf(key, separator, by)).join('')} ${record}`;
    },
    fromSortable: (block) => eachLine(block, (line) => line.slice(line.indexOf(' ') + 1)),
  };
}
