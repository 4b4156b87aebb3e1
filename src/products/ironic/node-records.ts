import { z } from 'zod';
import { passOverRecords, readStored, type Services } from '../../kit/index.js';
import { nodesIn } from './node/instances.js';
import { putRecord } from './put-record.js';

const COLLECTION = 'ironic-inventory';

const document = z.record(z.string(), z.unknown());
const stored = z.object({ format: z.literal(1), inventory: document, plugin_data: document });
export type NodeInventory = Omit<z.output<typeof stored>, 'format'>;

/** What the node's last inspection found. Undefined if it has had none. */
export async function readInventory({ store }: Services, uuid: string): Promise<NodeInventory | undefined> {
  const record = await store.getRecord(COLLECTION, uuid);
  if (!record) return undefined;
  const { inventory, plugin_data } = readStored(stored, record.value, `The inventory of node ${uuid}`);
  return { inventory, plugin_data };
}

export function saveInventory({ store }: Services, uuid: string, found: NodeInventory): Promise<void> {
  return putRecord(store, COLLECTION, uuid, { format: 1, ...found });
}

export async function deleteInventory({ store }: Services, uuid: string): Promise<void> {
  await store.deleteRecord(COLLECTION, uuid);
}

/** Deletes what a crash left behind while its node was being deleted. */
export async function dropOrphanedInventories(services: Services): Promise<void> {
  await passOverRecords(services.store, COLLECTION, {}, async ({ key, etag }) => {
    if (!(await nodesIn(services).find(key))) await services.store.deleteRecord(COLLECTION, key, etag);
  });
}
