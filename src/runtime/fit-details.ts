import { isPlainObject } from '../core/shape.js';

const MAX_DETAILS_BYTES = 4096;
const LONGEST_VALUE = 200;
/** For the names of the parts, and `isCut`. */
const FRAME_BYTES = 60;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? '');

/** Makes the JSON of a row's details fit their limit: long values are cut short, and then later fields left out. */
export function fitDetails(json: string): string {
  if (Buffer.byteLength(json) <= MAX_DETAILS_BYTES) return json;
  const { changes = [], ...sent } = JSON.parse(json) as { changes?: Record<string, unknown>[] };
  const [name = 'data', payload] = Object.entries(sent)[0] ?? [];
  const room = MAX_DETAILS_BYTES - FRAME_BYTES;
  const kept = isPlainObject(payload)
    ? Object.fromEntries(firstThatFit(shortFields(payload), changes.length > 0 ? room / 2 : room))
    : shortened(payload);
  const short = changes.map((change) => Object.fromEntries(shortFields(change)));
  const fitting = firstThatFit(short, room - bytesOf(kept));
  return JSON.stringify({ [name]: kept, changes: fitting.length > 0 ? fitting : undefined, isCut: true });
}

function shortFields(fields: object): [string, unknown][] {
  return Object.entries(fields).map(([name, value]) => [name, shortened(value)]);
}

function shortened(value: unknown): unknown {
  const text = typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : value;
}

function firstThatFit<Item>(items: readonly Item[], room: number): Item[] {
  let left = room;
  const end = items.findIndex((item) => {
    left -= bytesOf(item) + 1;
    return left < 0;
  });
  return items.slice(0, end < 0 ? undefined : end);
}
