import { z } from 'zod';
import { mapLimited } from '../../base/map-limited.js';
import { type RecordStore, type StoredRecord, StoreUnavailableError } from '../../store/store.js';
import { readStored } from '../../store/stored-value.js';
import type { Runtime } from '../runtime.js';

// Azure Storage keeps an entity that has ended until it is purged by id. A purge has no condition, and would also take
// a new instance with that id, or the blob of a large message on its way there. So it takes three steps:
//   1. The sweep announces it, in a record.
//   2. Whoever sends a request that may find no entity first withdraws the announcement.
//   3. Once every request from before the announcement has arrived, the sweep marks the record, and purges.
// The record's etag lets only one of 2 and 3 win.

export const PURGES = 'purges';
const PURGES_AT_ONCE = 25;

const purgeSchema = z.object({
  format: z.literal(1),
  announcedAt: z.number(),
  hasBegun: z.boolean().optional(),
});

const read = ({ key, value }: StoredRecord): z.output<typeof purgeSchema> =>
  readStored(purgeSchema, value, `The purge of ${key}`);

/** Announces the purge of one page of ended entities, and gives the next page's cursor. */
export async function announcePurges(
  { engine, store }: Runtime,
  endedBefore: number,
  cursor: string | undefined,
): Promise<string | undefined> {
  const page = await engine.endedEntities(endedBefore, cursor);
  await mapLimited(PURGES_AT_ONCE, page.keys, (key) =>
    store.insertRecord(PURGES, key, { format: 1, announcedAt: Date.now() }),
  );
  return page.cursor;
}

/** Call it before a request is sent to an entity that may not exist. Throws while that is being purged. */
export async function withdrawPurge(store: RecordStore, key: string): Promise<void> {
  for (let record = await store.getRecord(PURGES, key); record; record = await store.getRecord(PURGES, key)) {
    if (read(record).hasBegun)
      throw new StoreUnavailableError(
        'An earlier instance with this id is being removed. Try again shortly.',
      );
    if (await store.deleteRecord(PURGES, key, record.etag)) return;
  }
}

export async function purgeIfDue(
  { engine, store }: Runtime,
  record: StoredRecord,
  announcedBefore: number,
): Promise<void> {
  const { key, etag } = record;
  const purge = read(record);
  if (purge.announcedAt >= announcedBefore) return;
  if (!(await store.replaceRecord(PURGES, key, { ...purge, hasBegun: true }, etag))) return;
  if (await engine.hasEnded(key, purge.announcedAt)) await engine.purgeEntity(key);
  await store.deleteRecord(PURGES, key);
}
