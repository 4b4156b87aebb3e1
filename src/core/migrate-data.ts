import { quote } from '../base/text.js';
import { differences } from './data-schema.js';
import { parseData } from './dispatch.js';
import { Refused } from './draft.js';
import type { Machine } from './machine.js';

/** Refuses if a value would be erased or rewritten, and nobody said that it may. */
export function migratedData(
  from: Machine,
  to: Machine,
  stored: unknown,
  drop: readonly string[] = [],
): { data: unknown; erased: string[] } {
  const convert = to.version > from.version ? to.convert : undefined;
  const { data, overlooked } = convert ? converted(convert, stored) : { data: stored, overlooked: [] };
  const parsed = to.dataSchema ? parseData(to.dataSchema, data, `For version ${to.version}, the data`) : data;
  const found = differences(data, parsed);
  const stripped = found.flatMap(({ path, isGone }) => (isGone ? path.replace(/\.\d+(?=\.)/g, '') : []));
  const erased = [...new Set([...overlooked, ...stripped])];
  const unasked = erased.filter((path) => !drop.includes(path));
  if (unasked.length > 0) {
    const advice = 'Keep it in the schema and in "convert", or say that it may go with "drop" (--drop)';
    throw new Refused(
      'refused',
      `Version ${to.version} would erase ${unasked.map(quote).join(', ')}. ${advice}.`,
    );
  }
  const changed = convert ? undefined : found.find(({ isGone }) => !isGone);
  if (!changed) return { data: parsed, erased };
  const advice = 'Give that version a "convert" that returns what its schema takes';
  throw new Refused(
    'refused',
    `The schema of version ${to.version} would change ${quote(changed.path)}. ${advice}.`,
  );
}

/** A field that `convert` read may have been renamed. One that it neither read nor returned was overlooked. */
function converted(
  convert: (data: unknown) => unknown,
  stored: unknown,
): { data: object; overlooked: string[] } {
  const unread = new Set<string | symbol>(Object.keys(Object(stored)));
  const watched = new Proxy(
    { ...Object(stored) },
    {
      get(fields, name): unknown {
        unread.delete(name);
        return fields[name];
      },
    },
  );
  const result = convert(watched);
  if (typeof result !== 'object' || result === null) throw new Error('convert has to return the new data');
  const data = { ...result };
  return { data, overlooked: [...unread].map(String).filter((name) => !Object.hasOwn(data, name)) };
}
