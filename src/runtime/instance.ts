import { z } from 'zod';
import type { Change, Snapshot } from '../core/index.js';
import { entityFormat, migrateStored } from '../store/migrations/entities.js';
import type { InstanceRow } from '../store/store.js';
import { readStored } from '../store/stored-value.js';
import { addressSchema, formatAddress } from './address.js';
import { currentFormat } from './formats.js';

/** A snapshot, with the service's own facts about it. */
export interface Instance<State extends string = string, Data = unknown> extends Snapshot<State, Data> {
  readonly machine: string;
  readonly machineVersion: number;
  /** Tells this instance from an earlier or later one with the same id. */
  readonly incarnation: string;
  readonly createdAt: number;
  readonly updatedAt: number;
}

export const instanceSchema = z.object({
  machine: z.string(),
  machineVersion: z.number(),
  incarnation: z.string(),
  createdAt: z.number(),
  updatedAt: z.number(),
  id: z.string(),
  parent: addressSchema.nullable(),
  state: z.string(),
  target: z.string().nullable(),
  version: z.number(),
  visit: z.number(),
  enteredAt: z.number(),
  deadline: z.number().nullable(),
  hook: z
    .object({
      name: z.string(),
      run: z.number(),
      input: z.unknown().optional(),
      memo: z.unknown().optional(),
      attempt: z.number(),
      notBefore: z.number(),
    })
    .nullable(),
  hookStep: z.number(),
  data: z.unknown(),
}) satisfies z.ZodType<Instance>;

export const changeSchema = z.object({
  version: z.number(),
  at: z.number(),
  event: z.string(),
  from: z.string().nullable(),
  to: z.string().nullable(),
  by: z.string(),
  error: z.string().optional(),
  note: z.string().optional(),
}) satisfies z.ZodType<Change>;

const rowBodySchema = z.object({ format: currentFormat, instance: instanceSchema });

/** The label that holds `machine/id` of the parent. */
export const PARENT_LABEL = '$parent';

export function toRow(instance: Instance, labels: Record<string, string>, revision: number): InstanceRow {
  const { machine, id, incarnation, createdAt, state, enteredAt, parent } = instance;
  return {
    machine,
    id,
    incarnation,
    revision,
    createdAt,
    state,
    enteredAt,
    labels: parent ? { ...labels, [PARENT_LABEL]: formatAddress(parent) } : labels,
    body: { format: entityFormat(), instance } satisfies z.input<typeof rowBodySchema>,
  };
}

/** Throws an `UnreadableError` for a row of a newer format. */
export function fromRow(row: InstanceRow): Instance {
  const body = migrateStored(row.body, 'copy');
  return readStored(rowBodySchema, body, `The instance ${formatAddress(row)}`).instance;
}
