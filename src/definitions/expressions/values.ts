import { Duration } from '@marcbachmann/cel-js/evaluator';
import { formatDuration } from '../../base/duration.js';

// Between JSON and CEL's own values.

const converted = new WeakMap<object, unknown>();

/** Objects become Maps, since the library takes an object with a field called `constructor` for a class. */
export function toCel(json: unknown): unknown {
  if (typeof json !== 'object' || json === null) return json ?? null;
  let value = converted.get(json);
  value ??= Array.isArray(json)
    ? json.map(toCel)
    : new Map(Object.entries(json).map(([field, item]) => [field, toCel(item)]));
  converted.set(json, value);
  return value;
}

/** A time becomes ISO 8601 text, and a duration text such as `1h30m`. Throws for what JSON cannot hold. */
export function toJson(value: unknown): unknown {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value);
  if (typeof value === 'bigint') throw new Error('its result is too large to be kept exactly');
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (typeof value === 'number')
    throw new Error('its result is not a finite number, as after a division by zero');
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Duration)
    return `${Number(value) < 0 ? '-' : ''}${formatDuration(Math.abs(Number(value)))}`;
  if (Array.isArray(value)) return value.map(toJson);
  const entries = entriesOf(value);
  if (!entries) throw new Error('its result is not a JSON value. After ".?", give a default with orValue');
  return Object.fromEntries(entries.map(([field, item]) => [String(field), toJson(item)]));
}

function entriesOf(value: unknown): [unknown, unknown][] | undefined {
  if (value instanceof Map) return [...value];
  return value && Object.getPrototypeOf(value) === Object.prototype ? Object.entries(value) : undefined;
}

/** About the work of reading a value once. It stops counting past `most`. */
export function weightOf(value: unknown, most: number): number {
  if (typeof value === 'string') return 1 + (value.length >> 2);
  let weight = 1;
  for (const item of Array.isArray(value)
    ? value
    : typeof value === 'object'
      ? (entriesOf(value) ?? [])
      : []) {
    weight += weightOf(item, most - weight);
    if (weight > most) break;
  }
  return weight;
}
