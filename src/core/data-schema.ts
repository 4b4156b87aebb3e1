import { z } from 'zod';
import { faultsOf, formatFault } from '../base/faults.js';
import { storageFault } from '../base/json.js';

// A schema describes input. These functions hold stored data, which is its output, to it as well.

type Schema = z.core.$ZodType;

const NOT_JSON: Readonly<Record<string, string>> = {
  date: 'a Date, which would come back as text. Use z.iso.datetime()',
  bigint: 'a bigint. Use z.string()',
  map: 'a Map. Use z.record()',
  set: 'a Set. Use z.array()',
};

const outputSchemas = new WeakMap<Schema, Schema>();

function isSchema(value: unknown): value is Schema {
  return typeof value === 'object' && value !== null && '_zod' in value && 'def' in Object(value._zod);
}

/** The kind of each schema that a part of the output passes through last, and `pipe` if there are earlier ones. */
function kindsIn(root: unknown): Set<string> {
  const kinds = new Set<string>();
  const schemas = new Set([root].filter(isSchema));
  for (const schema of schemas) {
    const { type, shape, out, innerType, element, options, items, rest, left, right, valueType, catchall } =
      Object(schema._zod.def);
    kinds.add(type);
    const inner = [out, innerType, element, options, items, rest, left, right, valueType, catchall].flat();
    for (const each of [...inner, ...Object.values(shape ?? {})].filter(isSchema)) schemas.add(each);
  }
  return kinds;
}

function converts(schema: Schema): boolean {
  const kinds = kindsIn(schema);
  return kinds.has('pipe') || kinds.has('transform') || kinds.has('lazy');
}

/** What a transform makes is unknown, so only the parts beside it are checked. */
function outputSchemaOf(schema: Schema): Schema {
  let output = outputSchemas.get(schema);
  if (output) return output;
  const { type, out, shape } = Object(schema._zod.def);
  if (!converts(schema)) output = schema;
  else if (type === 'pipe') output = outputSchemaOf(out);
  else if (type !== 'object') output = z.unknown().optional();
  else {
    const fields = Object.entries<Schema>(shape).map(([name, field]) => [name, outputSchemaOf(field)]);
    output = z.looseObject(Object.fromEntries(fields));
  }
  outputSchemas.set(schema, output);
  return output;
}

const canParse = (value: unknown): boolean => typeof Object(value).safeParse === 'function';

/** A definition's `data` as a schema. Plain defaults make one that takes any object, and fills in what it lacks. */
export function dataSchemaOf(data: unknown): z.ZodType | undefined {
  if (data === undefined || canParse(data)) return data as z.ZodType | undefined;
  const fields = Object.entries(Object(data)).map(([name, value]) => {
    const json = JSON.stringify(value);
    return [name, z.unknown().default(() => JSON.parse(json))];
  });
  return z.looseObject(Object.fromEntries(fields));
}

/** Why data of this schema could not be stored, if that is so. */
export function schemaFault(schema: unknown): string | undefined {
  if (!canParse(schema)) return storageFault('it', schema);
  const kind = [...kindsIn(schema)].find((each) => Object.hasOwn(NOT_JSON, each));
  return kind && `data is stored as JSON, so it cannot hold ${NOT_JSON[kind]}`;
}

/** The faults that a change brings. Those that the data had before do not count, or it could never be mended. */
export function newFaults(schema: z.ZodType, before: unknown, after: unknown): string[] {
  if (!isSchema(schema)) return [];
  const faultsIn = (data: unknown): string[] => {
    const { error } = z.safeParse(outputSchemaOf(schema), data);
    return error ? faultsOf(error).map(formatFault) : [];
  };
  const faults = faultsIn(after);
  const earlier = new Set(faults.length > 0 ? faultsIn(before) : []);
  return faults.filter((fault) => !earlier.has(fault));
}

/** The fields that the schema left out of its result. One that transforms may rename them, so it is trusted. */
export function unlistedFields(schema: z.ZodType, given: unknown, parsed: unknown): string[] {
  if (!isSchema(schema) || outputSchemaOf(schema) !== schema) return [];
  return differences(given, parsed).flatMap(({ path, isGone }) => (isGone ? path : []));
}

export interface Difference {
  readonly path: string;
  readonly isGone: boolean;
}

/** The values of `before` that `after` lacks or has changed. */
export function differences(before: unknown, after: unknown, path = ''): Difference[] {
  if (before === undefined || before === after) return [];
  if (typeof before !== 'object' || before === null || typeof after !== 'object' || after === null)
    return [{ path, isGone: after === undefined }];
  return Object.entries(before).flatMap(([key, value]) =>
    differences(
      value,
      Object.hasOwn(after, key) ? Reflect.get(after, key) : undefined,
      path ? `${path}.${key}` : key,
    ),
  );
}

export function isSameData(one: unknown, other: unknown): boolean {
  const sameKind = Array.isArray(one) === Array.isArray(other);
  return sameKind && differences(one, other).length + differences(other, one).length === 0;
}
