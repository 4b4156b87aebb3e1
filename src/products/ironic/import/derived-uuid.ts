import { createHash } from 'node:crypto';

/** The same UUID for the same input, so that a repeated import recognises what came without one. */
export function derivedUuid(...parts: unknown[]): string {
  const hash = createHash('sha256').update(JSON.stringify(parts).normalize('NFKC')).digest('hex');
  return hash.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5');
}
