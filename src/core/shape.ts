import { z } from 'zod';
import { type Fault, faultsOf } from '../base/faults.js';
import { quote } from '../base/text.js';
import { suggestion } from './suggest.js';

// The checker of a definition's shape. Code needs it as files do, since modules are run without a compiler.

type Path = Fault['path'];
type Schema = z.core.$ZodType;
type Fields = Record<string, unknown>;

/**
 * Adds every fault of `value` to `faults`, and returns the parts that are right, so that a caller can go
 * on to check the table. A state, event, hook or row keeps its place and loses only its faulty fields.
 */
export function checkShape(schema: Schema, value: unknown, faults: Fault[], path: Path = []): unknown {
  if (schema instanceof z.ZodOptional && value === undefined) return undefined;
  if (schema instanceof z.ZodNullable && value === null) return {};
  const inner = unwrap(schema);
  // A shorthand, such as a bare function for a hook, is expanded first.
  if (inner instanceof z.ZodPipe && inner.out instanceof z.ZodObject)
    return checkShape(inner.out, z.parse(inner.in, value), faults, path);
  if (inner instanceof z.ZodObject && isObject(value)) return checkFields(inner, value, faults, path);
  // Of several forms, the one with the value's own build gives the better message.
  const form = inner instanceof z.ZodUnion && inner.options.find((option) => hasBuildOf(option, value));
  if (form) return checkShape(form, value, faults, path);

  const checkItem = (itemSchema: Schema, item: unknown, key: string | number): unknown => {
    const checked = checkShape(itemSchema, item, faults, [...path, key]);
    return checked === undefined && unwrap(itemSchema) instanceof z.ZodObject ? {} : checked;
  };
  if (inner instanceof z.ZodArray && Array.isArray(value))
    return Array.from(value, (item, index) => checkItem(inner.element, item, index));
  if (inner instanceof z.ZodRecord && isPlainObject(value)) {
    const items = Object.entries(value).map(([key, item]) => [key, checkItem(inner.valueType, item, key)]);
    return Object.fromEntries(items.filter(([, item]) => item !== undefined));
  }

  const { data, error } = z.safeParse(inner, value);
  const subject = path.length === 0 ? 'A machine ' : '';
  for (const fault of error ? faultsOf(error) : [])
    faults.push({ path: [...path, ...fault.path], message: subject + fault.message });
  return data;
}

function hasBuildOf(schema: Schema, value: unknown): boolean {
  if (schema instanceof z.ZodArray) return Array.isArray(value) && !(schema.element instanceof z.ZodString);
  return (schema instanceof z.ZodObject || schema instanceof z.ZodRecord) && isPlainObject(value);
}

function checkFields({ shape }: z.ZodObject, given: Fields, faults: Fault[], path: Path): Fields {
  const known = Object.keys(shape).filter((key) => !(unwrap(shape[key]) instanceof z.ZodUnknown));
  for (const key of Object.keys(given)) {
    if (Object.hasOwn(shape, key)) continue;
    const hint = suggestion(key, known) || `; there are ${known.join(', ')}`;
    faults.push({ path: [...path, key], message: `${quote(key)} is not a field here${hint}` });
  }
  const fields: Fields = {};
  for (const key of known) {
    const faultsBefore = faults.length;
    const value = checkShape(shape[key], given[key], faults, [...path, key]);
    // Half of a group such as `timeout` is of no use to later checks.
    const isIncomplete = faults.length > faultsBefore && unwrap(shape[key]) instanceof z.ZodObject;
    if (value !== undefined && !isIncomplete) fields[key] = value;
  }
  return fields;
}

/** The schema of the part at a path, or undefined if no definition has such a part. */
export function schemaAt(root: Schema, path: Path): Schema | undefined {
  let schema: Schema | undefined = root;
  for (const key of path) {
    if (schema instanceof z.ZodAny) return schema;
    if (schema instanceof z.ZodUnion)
      schema = schema.options.find((option) => hasBuildOf(option, typeof key === 'number' ? [] : {}));
    if (schema instanceof z.ZodRecord) schema = unwrap(schema.valueType);
    else if (schema instanceof z.ZodArray) schema = unwrap(schema.element);
    else if (schema instanceof z.ZodObject && Object.hasOwn(schema.shape, key))
      schema = unwrap(schema.shape[key]);
    else return undefined;
  }
  return schema;
}

function unwrap(schema: Schema): Schema {
  return schema instanceof z.ZodOptional || schema instanceof z.ZodNullable || schema instanceof z.ZodLazy
    ? unwrap(schema.unwrap())
    : schema;
}

function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A Map, or an instance of a class, would pass for an object with no entries. */
export function isPlainObject(value: unknown): value is Fields {
  const prototype: unknown = isObject(value) ? Object.getPrototypeOf(value) : undefined;
  return prototype === null || (prototype !== undefined && Object.getPrototypeOf(prototype) === null);
}
