import type { Shown } from './shapes.js';

export function nameOf({ labels, id }: Shown): string {
  return labels.name || id;
}

/** A top-level field of the data, if it is text. */
export function textIn(data: unknown, name: string): string | undefined {
  const value = fieldIn(data, name);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function fieldIn(data: unknown, name: string): unknown {
  return typeof data === 'object' && data !== null ? (data as Record<string, unknown>)[name] : undefined;
}
