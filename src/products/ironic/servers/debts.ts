import { z } from 'zod';
import { digest, readStored, type Services, scanRecords } from '../../../kit/index.js';
import { isHalfErased, owesErase } from '../node/erasing.js';
import type { NodeInstance } from '../node/instances.js';
import { putRecord } from '../put-record.js';
import { type BmcPlace, placeOf } from '../redfish/index.js';
import { debtFields } from './commands.js';
import { type Claim, claimOf } from './duplicates.js';
import { serverKey } from './identity.js';

// A server's disks keep their data when its node is deleted, so the erase that it owes is kept too.

const COLLECTION = 'ironic-erase-debts';

const stored = z.object({ format: z.literal(1), ...debtFields.shape });
export type Debt = z.output<typeof stored> & { readonly key: string };

const endpointKey = ({ endpoint }: BmcPlace): string => `bmc/${digest(endpoint)}/`;
const systemKey = (place: BmcPlace): string => `${endpointKey(place)}${place.system && digest(place.system)}`;

function keysOf({ place, server }: Claim): string[] {
  const key = serverKey(server);
  return [...(place ? [systemKey(place)] : []), ...(key ? [`server/${key}`] : [])];
}

export async function leaveDebt(
  { store }: Services,
  claim: Claim,
  debt: z.output<typeof debtFields>,
): Promise<void> {
  for (const key of keysOf(claim)) await putRecord(store, COLLECTION, key, { format: 1, ...debt });
}

/** What earlier nodes left on this server, or at this address. */
export async function debtsOf({ store }: Services, claim: Claim): Promise<Debt[]> {
  const { place } = claim;
  const keys = new Set(keysOf(claim));
  if (place?.system) keys.add(endpointKey(place));
  const records = await Promise.all([...keys].map((key) => store.getRecord(COLLECTION, key)));
  if (place?.system === '')
    for await (const record of scanRecords(store, COLLECTION, endpointKey(place))) records.push(record);
  return records
    .filter((record) => record !== undefined)
    .map(({ key, value }) => ({ ...readStored(stored, value, `The erase debt ${key}`), key }));
}

/** Runs `remove`. A debt is written before it and cleared after it, so a crash can only cost one erase too many. */
export async function deleteKeepingDebt(
  services: Services,
  node: NodeInstance,
  remove: () => Promise<unknown>,
): Promise<void> {
  const { server, holdsData, driver_info } = node.data;
  // Whatever its driver is now: a node with a dead BMC is often made fake-hardware to be rid of it.
  const claim = server ? { place: placeOf(driver_info), server } : claimOf(node.data);
  const owes = owesErase(node) || Boolean(server && holdsData);
  const id = debtIdOf(node);
  if (owes)
    await leaveDebt(services, claim, {
      id,
      node: node.data.name ?? node.id,
      eraseFailed: isHalfErased(node.data),
    });
  await remove();
  if (owes) return;
  const paid = [id, ...(node.data.takenDebts ?? [])];
  for (const debt of await debtsOf(services, claim))
    if (paid.includes(debt.id)) await services.store.deleteRecord(COLLECTION, debt.key);
}

/** A deletion that was refused has left a debt with this id, which the node itself must pass over. */
export function debtIdOf({ id, incarnation }: Pick<NodeInstance, 'id' | 'incarnation'>): string {
  return digest(`${id} ${incarnation}`);
}
