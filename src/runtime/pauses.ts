import { z } from 'zod';
import { scanRecords } from '../store/scan.js';
import type { RecordStore, StoredRecord } from '../store/store.js';
import { readStored } from '../store/stored-value.js';

// A machine's hooks are paused while it has a record here. Each call reads it first, so a pause holds on every worker.

const PAUSES = 'pauses';

const pauseSchema = z.object({
  since: z.number(),
  by: z.string(),
  reason: z.string().optional(),
  /** A restore began it, and `statehouse resume --restored` ends it. */
  isFromRestore: z.boolean().optional(),
});
export type Pause = z.output<typeof pauseSchema>;

export async function pauseOf(store: RecordStore, machine: string): Promise<Pause | undefined> {
  const record = await store.getRecord(PAUSES, machine);
  return record && read(record);
}

/** By machine. */
export async function allPauses(store: RecordStore): Promise<Map<string, Pause>> {
  const pauses = new Map<string, Pause>();
  for await (const record of scanRecords(store, PAUSES)) pauses.set(record.key, read(record));
  return pauses;
}

/** Gives the pause that is in force, which may be an earlier one. */
export async function beginPause(store: RecordStore, machine: string, pause: Pause): Promise<Pause> {
  if (await store.insertRecord(PAUSES, machine, pause)) return pause;
  return (await pauseOf(store, machine)) ?? beginPause(store, machine, pause);
}

export async function endPause(store: RecordStore, machine: string): Promise<void> {
  await store.deleteRecord(PAUSES, machine);
}

function read({ key, value }: StoredRecord): Pause {
  return readStored(pauseSchema, value, `The pause of ${key}`);
}
