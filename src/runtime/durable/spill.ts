import { z } from 'zod';
import { scanRecords } from '../../store/scan.js';
import type { RecordStore } from '../../store/store.js';
import { readStored } from '../../store/stored-value.js';
import { type Queued, queuedSchema } from '../entity/state.js';

/** The middle of long queues, a chunk to a record. See entity/queue.ts. */
const SPILLED = 'spilled';

const chunkSchema = z.object({ format: z.literal(1), operations: queuedSchema });

export async function writeChunk(
  store: RecordStore,
  key: string,
  id: string,
  first: number,
  operations: readonly Queued[],
): Promise<void> {
  await store.insertRecord(SPILLED, `${key}/${id}/${first}`, { format: 1, operations });
}

export async function readChunk(
  store: RecordStore,
  key: string,
  id: string,
  first: number,
): Promise<Queued[]> {
  const record = await store.getRecord(SPILLED, `${key}/${id}/${first}`);
  if (!record)
    throw new Error(`Parked operations are missing from the store: ${SPILLED} ${key}/${id}/${first}`);
  return readStored(chunkSchema, record.value, 'A chunk of parked operations').operations;
}

export async function deleteChunks(store: RecordStore, key: string, id: string): Promise<void> {
  for await (const record of scanRecords(store, SPILLED, `${key}/${id}/`))
    await store.deleteRecord(SPILLED, record.key);
}
