// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these bytes are the encoding

import type { Cut } from '../../streaming/rules.js';
import { asBytes } from '../lines.js';

// A key and a value are kept as one line with a NUL between them, so that lines sort as their keys do.
// Bytes 0 and 1 in a key are escaped.

export type Pair = readonly [key: string, value: string];

const NEEDS_ESCAPE = /[\0\x01]/g;
const ESCAPED = /\x01[\x01\x02]/g;

export function pack(key: string, value: string): string {
  const escaped = key.replace(NEEDS_ESCAPE, (byte) => (byte === '\0' ? '\x01\x01' : '\x01\x02'));
  return `${escaped}\0${value}`;
}

export const keyOf = (record: string): string =>
  record.slice(0, record.indexOf('\0')).replace(ESCAPED, (pair) => (pair === '\x01\x01' ? '\0' : '\x01'));

export const unpack = (record: string): Pair => [keyOf(record), record.slice(record.indexOf('\0') + 1)];

/** A line with too few separators is all key. */
export function cutter(cut: Cut): (line: string) => string {
  const separator = asBytes(cut.separator);
  return (line) => {
    let at = -separator.length;
    for (let field = 0; field < cut.keyFields; field++) {
      at = line.indexOf(separator, at + separator.length);
      if (at < 0) return pack(line, '');
    }
    return pack(line.slice(0, at), line.slice(at + separator.length));
  };
}

/** As Hadoop does, it writes the separator even before an empty value. */
export function joiner(separator: string): (record: string) => string {
  const bytes = asBytes(separator);
  return (record) => unpack(record).join(bytes);
}
