import { z } from 'zod';
import { passOverRecords, readStored, type Services } from '../../kit/index.js';
import { nodesIn } from './node/instances.js';
import { NODE_STATES, phaseOf } from './node/states.js';
import { putRecord } from './put-record.js';

// Each large file has a record, written before it, that says when it can go.

const COLLECTION = 'ironic-files';
const DAY_MS = 86_400_000;
/** Media that was begun with yesterday's parts has been finished by then. */
const LONGEST_BUILD_MS = 3 * 3_600_000;

const purpose = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('part'), day: z.number() }),
  z.object({ kind: z.literal('media'), node: z.string(), operation: z.number() }),
  z.object({ kind: z.literal('logs'), node: z.string() }),
]);
type Purpose = z.output<typeof purpose>;
const stored = z.object({ format: z.literal(1), purpose });

export const dayOf = (time: number): number => Math.floor(time / DAY_MS);

export function registerFile({ store }: Services, name: string, purpose: Purpose): Promise<void> {
  return putRecord(store, COLLECTION, name, { format: 1, purpose });
}

export async function deleteFile({ store, files }: Services, name: string): Promise<void> {
  if (!(await store.getRecord(COLLECTION, name))) return;
  await files.delete(name);
  await store.deleteRecord(COLLECTION, name);
}

export async function dropUnusedFiles(services: Services): Promise<void> {
  let partsInUse: Set<string> | undefined;
  await passOverRecords(services.store, COLLECTION, { budgetMs: 30_000 }, async ({ key, value }) => {
    const { purpose } = readStored(stored, value, `The record of the file ${key}`);
    if (purpose.kind === 'part') {
      if (purpose.day >= dayOf(Date.now() - LONGEST_BUILD_MS)) return;
      partsInUse ??= await listPartsInUse(services);
      if (partsInUse.has(key)) return;
    } else if (await isWanted(services, purpose)) return;
    await deleteFile(services, key);
  });
}

async function isWanted(services: Services, purpose: Exclude<Purpose, { kind: 'part' }>): Promise<boolean> {
  const node = await nodesIn(services).find(purpose.node);
  return purpose.kind === 'logs' ? node !== undefined : node?.data.operation?.id === purpose.operation;
}

async function listPartsInUse(services: Services): Promise<Set<string>> {
  const names = new Set<string>();
  const states = NODE_STATES.filter((state) => phaseOf(state) !== 'rest');
  for await (const { data } of nodesIn(services).scan({ states }))
    for (const { name } of Object.values(data.operation?.media?.files ?? {})) names.add(name);
  return names;
}
