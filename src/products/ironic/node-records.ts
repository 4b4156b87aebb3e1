import { z } from 'zod';
import { passOverRecords, readStored, type Services } from '../../kit/index.js';
import { nodesIn } from './node/instances.js';
import { putRecord } from './put-record.js';

// What belongs to a node and is too large for its entity, or has to be stored from within a hook.

type Store = Pick<Services, 'store'>;

class NodeRecord<Value extends object> {
  readonly #stored: z.ZodType<{ format: 1 } & Value>;

  constructor(
    readonly collection: string,
    private readonly title: string,
    schema: z.ZodType<Value>,
  ) {
    this.#stored = z.object({ format: z.literal(1) }).and(schema);
  }

  async read({ store }: Store, node: string): Promise<Value | undefined> {
    const record = await store.getRecord(this.collection, node);
    if (!record) return undefined;
    const { format: _, ...value } = readStored(this.#stored, record.value, `${this.title} of node ${node}`);
    return value as Value;
  }

  save({ store }: Store, node: string, value: Value): Promise<void> {
    return putRecord(store, this.collection, node, { format: 1, ...value });
  }
}

const document = z.record(z.string(), z.unknown());

/** What the node's last inspection found. */
export const inventories = new NodeRecord(
  'ironic-inventory',
  'The inventory',
  z.object({ inventory: document, plugin_data: document }),
);

export const biosRecords = new NodeRecord(
  'ironic-bios',
  'The BIOS settings',
  z.object({
    settings: z.array(
      z.looseObject({
        name: z.string(),
        value: z.string().nullable(),
        created_at: z.string(),
        updated_at: z.string().nullable(),
      }),
    ),
  }),
);

/** The writes that the current step may have sent to the BMC. `step` tells it from the node's earlier steps. */
export const journals = new NodeRecord(
  'ironic-journal',
  'The journal',
  z.object({
    step: z.string(),
    intents: z.record(
      z.string(),
      z.object({
        tasks: z.array(z.string()).readonly().optional(),
        versions: z.record(z.string(), z.string()).optional(),
      }),
    ),
  }),
);

const COLLECTIONS = [inventories, biosRecords, journals].map(({ collection }) => collection);

export async function deleteNodeRecords({ store }: Store, node: string): Promise<void> {
  await Promise.all(COLLECTIONS.map((collection) => store.deleteRecord(collection, node)));
}

/** Deletes what a crash left behind while its node was being deleted. */
export async function dropOrphanedNodeRecords(services: Services): Promise<void> {
  for (const collection of COLLECTIONS)
    await passOverRecords(services.store, collection, {}, async ({ key, etag }) => {
      if (!(await nodesIn(services).find(key))) await services.store.deleteRecord(collection, key, etag);
    });
}
