import type { InstanceIndex, InstanceRow, RecordStore, StoredRecord } from './store.js';

const PAGE_SIZE = 500;

/** Every record of a collection, in key order, read a page at a time. */
export async function* scanRecords(
  store: RecordStore,
  collection: string,
  prefix?: string,
): AsyncGenerator<StoredRecord> {
  for (let after: string | undefined, more = true; more; ) {
    const page = await store.listRecords(collection, { prefix, after, limit: PAGE_SIZE });
    yield* page.items;
    after = page.items.at(-1)?.key;
    more = page.more;
  }
}

/** Every index row of a machine, oldest first, read a page at a time. */
export async function* scanInstances(store: InstanceIndex, machine: string): AsyncGenerator<InstanceRow> {
  for (let after: InstanceRow | undefined, more = true; more; ) {
    const page = await store.listInstances(machine, { after, limit: PAGE_SIZE });
    yield* page.items;
    after = page.items.at(-1);
    more = page.more;
  }
}
