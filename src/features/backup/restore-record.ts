import { z } from 'zod';
import type { RecordStore } from '../../store/store.js';
import { readStored } from '../../store/stored-value.js';

export const RESTORES = 'restores';
/** The parts of large items, by their position. */
export const RESTORE_PARTS = 'restore-parts';
const KEY = 'service';

const restoreSchema = z.object({
  format: z.literal(1),
  exportId: z.string(),
  isExact: z.boolean(),
  since: z.number(),
  done: z.number(),
  /** This store's feed cursor for each of the exported store's. */
  cursors: z.record(z.string(), z.string()),
  isFinished: z.boolean(),
});
export type Restore = z.output<typeof restoreSchema>;

/** A service is restored once at most. The record stays, so that a repeat of the command does nothing. */
export async function readRestore(
  store: RecordStore,
): Promise<{ restore: Restore; etag: string } | undefined> {
  const record = await store.getRecord(RESTORES, KEY);
  return record && { restore: readStored(restoreSchema, record.value, 'The restore'), etag: record.etag };
}

/** Does nothing if another run of the same restore has written first. */
export async function writeRestore(store: RecordStore, restore: Restore, etag?: string): Promise<void> {
  await (etag
    ? store.replaceRecord(RESTORES, KEY, restore, etag)
    : store.insertRecord(RESTORES, KEY, restore));
}
