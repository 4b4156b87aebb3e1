import { z } from 'zod';
import { quote } from '../../../kit/index.js';
import { isObject, type Json, text } from './values.js';

const MAX_OPERATIONS = 1000;

/** The part of RFC 6902 that Ironic takes: no test, move or copy. */
export const patchSchema = z
  .array(
    z
      .strictObject({
        op: z.enum(['add', 'replace', 'remove'], 'must be add, replace or remove'),
        path: text.max(1000).regex(/^(\/[^/]+)+$/, 'must be a path such as /extra/rack'),
        value: z.unknown().optional(),
      })
      .refine(({ op, value }) => op === 'remove' || value !== undefined, 'needs a value')
      .refine(({ path }) => !path.split('/').includes('__proto__'), 'must not name __proto__'),
    'must be a list of operations, such as [{"op": "add", "path": "/extra/rack", "value": 4}]',
  )
  .max(MAX_OPERATIONS);

export type Patch = z.output<typeof patchSchema>;
export type Operation = Patch[number];

export function segmentsOf({ path }: Operation): string[] {
  return path
    .slice(1)
    .split('/')
    .map((segment) => segment.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** The top-level field that an operation touches. */
export function fieldOf(operation: Operation): string {
  return segmentsOf(operation)[0] ?? '';
}

/** A changed copy of `document`. A fault goes to `refuse`, and never repeats a value, which may be a secret. */
export function applyPatch(document: Json, patch: Patch, refuse: (fault: string) => never): Json {
  const result = structuredClone(document);
  for (const operation of patch) {
    const fault = apply(result, operation);
    if (fault) refuse(`Cannot ${operation.op} ${quote(operation.path)}: ${fault}.`);
  }
  return result;
}

function apply(root: Json, operation: Operation): string | undefined {
  const segments = segmentsOf(operation);
  const key = segments.pop() ?? '';
  let parent: unknown = root;
  for (const segment of segments) {
    if (!holds(parent, segment)) return `there is no ${quote(segment)} to look in`;
    parent = (parent as Json)[segment];
  }
  const { op } = operation;
  const value = structuredClone(operation.value);
  if (op !== 'add' && !holds(parent, key)) return `there is no ${quote(key)}`;
  if (isObject(parent)) {
    if (op === 'remove') delete parent[key];
    else parent[key] = value;
    return undefined;
  }
  if (!Array.isArray(parent)) return `${quote(segments.at(-1) ?? '')} is not an object or a list`;
  const index = key === '-' ? parent.length : indexOf(key);
  if (!(index <= parent.length)) return `${quote(key)} is not a place in a list of ${parent.length}`;
  parent.splice(index, op === 'add' ? 0 : 1, ...(op === 'remove' ? [] : [value]));
  return undefined;
}

function holds(parent: unknown, key: string): boolean {
  return Array.isArray(parent)
    ? indexOf(key) < parent.length
    : isObject(parent) && Object.hasOwn(parent, key);
}

function indexOf(key: string): number {
  return /^(0|[1-9]\d*)$/.test(key) ? Number(key) : Number.NaN;
}
