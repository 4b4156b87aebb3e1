import { createHash } from 'node:crypto';
import { Problem } from '../base/problem.js';
import { quote } from '../base/text.js';
import type { Address } from '../core/index.js';
import { scanRecords } from '../store/scan.js';
import type { Store } from '../store/store.js';

// Creating an instance and deleting its machine each write a record and then read the other's, so at least one
// sees the other. A record of a process that has died stops counting after a while.

export const ADMISSIONS = 'admissions';
export const DELETIONS = 'machine-deletions';
const ADMISSION_MS = 15 * 60_000;
const DELETION_MS = 60_000;

/** An id can be longer than a record's key. */
function admissionKey(machine: string, id: string): string {
  return `${machine}/${createHash('sha256').update(id).digest('hex')}`;
}

function isFresh(record: { value: unknown } | undefined, lifetimeMs: number): boolean {
  return Object(record?.value).at + lifetimeMs > Date.now();
}

export class DeletionGuard {
  constructor(private readonly store: Store) {}

  /** Throws while the machine is being deleted. Afterwards, the caller has to check that it still exists. */
  async admit({ machine, id }: Address): Promise<void> {
    const [key, value] = [admissionKey(machine, id), { format: 1, at: Date.now() }];
    while (!(await this.store.insertRecord(ADMISSIONS, key, value))) {
      const earlier = await this.store.getRecord(ADMISSIONS, key);
      if (earlier && (await this.store.replaceRecord(ADMISSIONS, key, value, earlier.etag))) break;
    }
    if (isFresh(await this.store.getRecord(DELETIONS, machine), DELETION_MS))
      throw new Error(`The machine ${quote(machine)} is being deleted`);
  }

  async admitted({ machine, id }: Address): Promise<void> {
    await this.store.deleteRecord(ADMISSIONS, admissionKey(machine, id));
  }

  /** Runs `remove` unless the machine has an instance, or is about to. Throws a `Problem`. */
  async whileUnused(machine: string, remove: () => Promise<void>): Promise<void> {
    const { store } = this;
    const began = Date.now();
    const other = await store.getRecord(DELETIONS, machine);
    if (other && !isFresh(other, DELETION_MS)) await store.deleteRecord(DELETIONS, machine, other.etag);
    if (!(await store.insertRecord(DELETIONS, machine, { format: 1, at: began })))
      throw new Problem(409, 'in-use', `The machine ${quote(machine)} is being deleted already.`);
    try {
      // In this order, since an admission ends only once its instance is in the index.
      let isUsed = false;
      for await (const record of scanRecords(store, ADMISSIONS, `${machine}/`))
        isUsed ||= isFresh(record, ADMISSION_MS);
      isUsed ||= (await store.listInstances(machine, { limit: 1 })).items.length > 0;
      if (isUsed)
        throw new Problem(409, 'in-use', `The machine ${quote(machine)} has instances. Delete them first.`);
      if (Date.now() > began + DELETION_MS / 2)
        throw new Problem(503, 'unavailable', 'The store is too slow. Try again.');
      await remove();
    } finally {
      await store.deleteRecord(DELETIONS, machine);
    }
  }
}
