import { z } from 'zod';
import type { Address } from '../core/index.js';
import type { RecordStore, StoredRecord } from '../store/store.js';
import { readStored } from '../store/stored-value.js';
import { addressSchema, digest, formatAddress } from './address.js';

/** One row per unique value in use. Only the owning entity writes or removes it. */
export const CLAIMS = 'claims';

const claimSchema = z.object({ format: z.literal(1), owner: addressSchema, revision: z.number() });

export function claimKey(machine: string, kind: string, value: string): string {
  return `${machine}/${digest(JSON.stringify([kind, value]))}`;
}

export function ownerOf(record: StoredRecord): Address {
  return readClaim(record).owner;
}

/** Returns the other owner, if there is one. `revision` must be above any at which the owner freed the value. */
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
    // The owner may have freed it in a call that is still under way. A new etag and revision make that call miss.
    const earlier = readClaim(record);
    const claim = { ...earlier, revision: Math.max(revision, earlier.revision) };
    if (await store.replaceRecord(CLAIMS, key, claim, record.etag)) break;
  }
  return undefined;
}

/** Leaves a claim that was taken after `revision`, since this call may run late, after a timeout or a lost lease. */
export async function releaseClaim(
  store: RecordStore,
  key: string,
  owner: Address,
  revision: number,
): Promise<void> {
  const record = await store.getRecord(CLAIMS, key);
  if (record && isOwnedBy(record, owner) && readClaim(record).revision <= revision)
    await store.deleteRecord(CLAIMS, key, record.etag);
}

export function readClaim({ key, value }: StoredRecord): z.output<typeof claimSchema> {
  return readStored(claimSchema, value, `The claim ${key}`);
}

function isOwnedBy(record: StoredRecord, owner: Address): boolean {
  return formatAddress(ownerOf(record)) === formatAddress(owner);
}
