import { z } from 'zod';
import { parseTime, TIME_HINT } from '../base/time.js';
import type { EventDefinition, FieldType, Step } from './definition.js';
import { listOf } from './statements.js';

export const ANY_FIELD = '*';

type Accepts = EventDefinition['accepts'];

export const FIELD_TYPES: Readonly<Record<FieldType, z.ZodType>> = {
  string: z.string('must be text'),
  number: z.number('must be a number'),
  integer: z.int('must be a whole number'),
  boolean: z.boolean('must be true or false'),
  timestamp: z
    .string(`must be ${TIME_HINT}`)
    .refine((text) => parseTime(text) !== undefined, `must be ${TIME_HINT}`),
  list: z.array(z.unknown(), 'must be a list'),
  object: z.record(z.string(), z.unknown(), 'must be an object'),
  any: z.unknown(),
};

/** Undefined if it gives only names. */
export function typesIn(accepts: Accepts): Readonly<Record<string, FieldType>> | undefined {
  return typeof accepts === 'object' && !Array.isArray(accepts)
    ? (accepts as Record<string, FieldType>)
    : undefined;
}

export function acceptedFields(accepts: Accepts): readonly string[] {
  const types = typesIn(accepts);
  return types ? Object.keys(types) : listOf(accepts as string | string[] | undefined);
}

/** The schema of an event that accepts typed fields. Each may be left out. */
export function schemaOf(accepts: Accepts): z.ZodType | undefined {
  const types = typesIn(accepts);
  const fields = Object.entries(types ?? {}).map(([name, type]) => [name, FIELD_TYPES[type].optional()]);
  return types && z.looseObject(Object.fromEntries(fields));
}

/** How a machine in code merges an event's data: the accepted fields, and no others. */
export function mergeAccepted(accepts: Accepts, step: Step): void {
  const names = acceptedFields(accepts);
  const fields = Object.entries(typeof step.payload === 'object' ? (step.payload ?? {}) : {});
  const accepted = fields.filter(([name]) => names.includes(name) || names.includes(ANY_FIELD));
  if (accepted.length > 0) step.update(Object.fromEntries(accepted));
}
