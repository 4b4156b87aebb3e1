import type { Selection } from '../../streaming/rules.js';
import { asBytes } from '../lines.js';
import { pack } from './pairs.js';

/** Hadoop's FieldSelectionMapReduce. With no fields for the key, the value's take its place. */
export function fieldSelector(
  separator: string,
  { key, value, restFrom }: Selection,
): (line: string) => string {
  const bytes = asBytes(separator);
  return (line) => {
    const fields = line.split(bytes);
    // Java's split drops these.
    while (fields.at(-1) === '') fields.pop();
    const pick = (numbers: readonly number[]): string[] => numbers.map((number) => fields[number] ?? '');
    const values = [...pick(value), ...fields.slice(restFrom ?? fields.length)].join(bytes);
    return key.length === 0 ? pack(values, '') : pack(pick(key).join(bytes), values);
  };
}
