import { randomUUID } from 'node:crypto';
import type { CallOptions } from './connection.js';
import { ArgumentError } from './errors.js';
import type { InstanceFilter } from './types.js';

export const PAGE_SIZE = 1000;
/** Few enough to report progress often. */
export const WRITES_PER_REQUEST = 200;

/** Users' text as one part of a path. An empty or dotted one would name the route above it. */
export function segment(text: string, what: string): string {
  const trimmed = text.trim();
  if (/^\.{0,2}$/.test(trimmed)) throw new ArgumentError(`${JSON.stringify(text)} is not a valid ${what}.`);
  return encodeURIComponent(Buffer.from(trimmed).toString());
}

export function joined(names: string | readonly string[] | undefined): string | undefined {
  return typeof names === 'object' ? names.join(',') : names;
}

/** The service takes an empty key for none, and a repeat would then take effect again. */
export function keyFor(given: string = randomUUID()): string {
  if (/^\s*("")?\s*$/.test(given)) throw new ArgumentError('The idempotency key is empty.');
  return given;
}

/** The service passes over an empty filter, which would then match every instance. */
export function queryOf({
  state,
  longerThan,
  labels = {},
  parent,
  problem,
}: InstanceFilter): CallOptions['query'] {
  const query = {
    state: joined(state),
    longerThan: typeof longerThan === 'number' ? `${longerThan}ms` : longerThan,
    parent,
  };
  for (const [name, value] of Object.entries(query))
    if (value?.trim() === '') throw new ArgumentError(`The filter "${name}" is empty.`);
  const pairs = Object.entries(labels).map((pair) => pair.join('='));
  return { ...query, problem, label: pairs.join(',') || undefined };
}
