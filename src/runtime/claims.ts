import { z } from 'zod';
import type { Address } from '../core/index.js';
import type { RecordStore, StoredRecord } from '../store/store.js';
import { addressSchema, digest, formatAddress } from './address.js';

/** One row per unique value in use. Only the owning entity writes or removes it. */
export const CLAIMS = 'claims';

const claimSchema = z.object({ format: z.literal(1), owner: addressSchema, revision: z.number() });

export function claimKey(machine: string, kind: string, value: string): string {
  return `${machine}/${digest(JSON.stringify([kind, value]))}`;
}

export function ownerOf(record: StoredRecord): Address {
  return claimSchema.parse(record.value).owner;
}

/** Returns the other owner, if there is one. `revision` is above that of every state that gave the value up. */
export async function takeClaim(
  store: RecordStore,
  key: string,
  owner: Address,
  revision: number,
): Promise<Address | undefined> {
  while (!(await store.insertRecord(CLAIMS, key, { format: 1, owner, revision }))) {
    const record = await store.getRecord(CLAIMS, key);
    if (!record) continue;
    if (!isOwnedBy(record, owner)) return ownerOf(record);
    // Written again, so that an earlier release which is still on its way misses it.
    const claim = { format: 1, owner, revision: Math.max(revision, revisionOf(record)) };
    if (await store.replaceRecord(CLAIMS, key, claim, record.etag)) break;
  }
  return undefined;
}

/** Spares a claim taken after `revision`: this call may outlive its time limit, or its worker's lease. */
export async function releaseClaim(
  store: RecordStore,
  key: string,
  owner: Address,
  revision: number,
): Promise<void> {
  const record = await store.getRecord(CLAIMS, key);
  if (record && isOwnedBy(record, owner) && revisionOf(record) <= revision)
    await store.deleteRecord(CLAIMS, key, record.etag);
}

function revisionOf(record: StoredRecord): number {
  return claimSchema.parse(record.value).revision;
}

function isOwnedBy(record: StoredRecord, owner: Address): boolean {
  return formatAddress(ownerOf(record)) === formatAddress(owner);
}
