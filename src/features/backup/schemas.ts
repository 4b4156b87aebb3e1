import { z } from 'zod';

const exportId = z.uuid();
const cursor = z.string().max(8000).nullish();

export const statusSchema = z
  .object({
    hold: z
      .object({ reason: z.enum(['export', 'move', 'restore']), since: z.iso.datetime(), by: z.string() })
      .nullable(),
    pausedByRestore: z.array(z.string()).describe('The machines whose hooks a restore has left paused.'),
  })
  .meta({ id: 'BackupStatus' });

export const exportBody = z.strictObject({
  exportId: exportId.describe('Chosen by the caller, and the same for every page.'),
  mode: z.enum(['exact', 'live', 'move']).default('exact'),
  cursor,
  isUnbroken: z
    .boolean()
    .default(false)
    .describe(
      'The last page came just now. If its hold has ended since, the answer is 409, and no new hold.',
    ),
});
export type ExportRequest = z.output<typeof exportBody>;

export const exportPageSchema = z.object({
  items: z.array(z.unknown()),
  cursor: z.string().nullable(),
  /** What the service is doing or waiting for, for people. */
  activity: z.string(),
  /** These items are void if a later page has `startsOver`. */
  isProvisional: z.boolean(),
  startsOver: z.boolean().optional(),
});
export type ExportPage = z.output<typeof exportPageSchema>;

export const releaseBody = z.strictObject({
  exportId: exportId.optional().describe("Ends only this export's hold."),
  isCopyStopped: z.boolean().default(false).describe('Needed to end the hold of a move.'),
  cursor,
});

export const wakingSchema = z
  .object({
    wasHeld: z.boolean(),
    cursor: z
      .string()
      .nullable()
      .describe('Send it back until it is null, to wake the instances that have waited.'),
  })
  .meta({ id: 'Waking' });
export type Waking = z.output<typeof wakingSchema>;

/** What a service has to have, or must not have, to take an export. */
export const manifestSchema = z.strictObject({
  exportId,
  isExact: z.boolean(),
  entityFormat: z.number(),
  keyIds: z.array(z.string()).describe('Of the keys that have sealed something in it.'),
  retiredKeyIds: z.array(z.string()),
  definitions: z.record(z.string(), z.string()).describe('A digest of each stored version.'),
  machinesInCode: z.array(z.object({ name: z.string(), version: z.number() })),
});
export type Manifest = z.output<typeof manifestSchema>;

export const restoreProgressSchema = z
  .object({ done: z.number().describe('The items that have been restored.'), isFinished: z.boolean() })
  .meta({ id: 'RestoreProgress' });
export type RestoreProgress = z.output<typeof restoreProgressSchema>;

export const itemsQuery = z.strictObject({ exportId, position: z.coerce.number().int().min(0) });

export const finishBody = z.strictObject({ exportId, total: z.int().min(0), cursor });
