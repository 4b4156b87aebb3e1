import { z } from 'zod';
import { addressSchema, digest } from '../../runtime/address.js';
import { changeSchema } from '../../runtime/instance.js';

// An export is a list of these, one to a line. What the service stores is passed on as it is, with any field that a
// newer release has added, so check an item with `readStored`.

export const EXPORT_FORMAT = 1;

const headerSchema = z.object({
  kind: z.literal('header'),
  format: z.literal(EXPORT_FORMAT),
  id: z.string(),
});

const changeItemSchema = addressSchema.extend({
  kind: z.literal('change'),
  /** In the feed of the service that was exported. */
  position: z.tuple([z.number(), z.number()]),
  row: changeSchema.extend({ incarnation: z.string() }),
});
export type ChangeItem = z.output<typeof changeItemSchema>;

const entityItemSchema = z.object({
  kind: z.literal('entity'),
  key: z.string().regex(/^[\w.~-]+$/),
  stored: z.looseObject({}),
  /** The cursors of that feed which it holds. */
  cursors: z.array(z.string()).optional(),
});
export type EntityItem = z.output<typeof entityItemSchema>;

const verdictItemSchema = addressSchema.extend({
  kind: z.literal('verdict'),
  verdict: z.object({ requestId: z.string(), at: z.number(), body: z.unknown() }),
});
export type VerdictItem = z.output<typeof verdictItemSchema>;

const recordItemSchema = z.object({
  kind: z.literal('record'),
  collection: z.string(),
  key: z.string(),
  value: z.unknown(),
});
export type RecordItem = z.output<typeof recordItemSchema>;

export const countsSchema = z.object({
  change: z.number(),
  entity: z.number(),
  verdict: z.number(),
  record: z.number(),
});
export type Counts = z.output<typeof countsSchema>;
export const NO_COUNTS: Counts = { change: 0, entity: 0, verdict: 0, record: 0 };

const endSchema = z.object({
  kind: z.literal('end'),
  /** When the reading of instances began. */
  at: z.number(),
  isExact: z.boolean(),
  /** Of the keys that the service had, and of those that it had lost. */
  keyIds: z.array(z.string()),
  retiredKeyIds: z.array(z.string()),
  counts: countsSchema,
});
export type EndItem = z.output<typeof endSchema>;

const DATA = [changeItemSchema, entityItemSchema, verdictItemSchema, recordItemSchema] as const;
export type DataItem = z.output<(typeof DATA)[number]>;

export const itemSchema = z.discriminatedUnion('kind', [headerSchema, ...DATA, endSchema]);
export type Item = z.output<typeof itemSchema>;

/** What a restore sends. */
export const restoreItemSchema = z.discriminatedUnion('kind', [
  ...DATA,
  /** The changes that follow are still to come for a reader at this cursor. */
  z.object({ kind: z.literal('cursor'), cursor: z.string() }),
  /** An item that no request can hold comes in parts, in base64, and then their number. */
  z.object({ kind: z.literal('part'), bytes: z.string() }),
  z.object({ kind: z.literal('parts'), count: z.int().min(1) }),
]);
export type RestoreItem = z.output<typeof restoreItemSchema>;

/** Of a stored definition, without its addresses and secrets. Those are sealed differently each time. */
export function definitionDigest(record: unknown): string {
  const { format, document } = Object(record);
  return digest(JSON.stringify([format, document]));
}
