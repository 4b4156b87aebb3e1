import type { Services } from '../../../kit/index.js';
import { isFake } from '../drivers/options.js';
import type { NodeData } from '../node/data.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { type BmcPlace, isOtherServer, type ServerIdentity } from '../redfish/index.js';
import { bmcPlaceOf, placeKey, serverKey } from './identity.js';

// Two nodes for one server would each wipe the other's work.

/** What a node says about its server. */
export interface Claim {
  readonly place: BmcPlace | undefined;
  readonly server: ServerIdentity | null | undefined;
}

export const claimOf = (node: NodeData): Claim => ({
  place: bmcPlaceOf(node),
  server: isFake(node) ? null : node.server,
});

export function serverLabels(node: NodeData): { bmc: string | null; server: string | null } {
  const { place, server } = claimOf(node);
  return { bmc: place ? placeKey(place) : null, server: serverKey(server) ?? null };
}

export function isSameServer(one: Claim, other: Claim): boolean {
  const systems = new Set([one.place?.system, other.place?.system].filter(Boolean));
  if (one.place && one.place.endpoint === other.place?.endpoint && systems.size <= 1) return true;
  const key = serverKey(one.server);
  return (
    key !== undefined &&
    key === serverKey(other.server) &&
    !isOtherServer(one.server ?? {}, other.server ?? {})
  );
}

/** An enrolled node has touched nothing, and is itself refused when it is managed. */
export const drivesItsServer = (state: string): boolean => state !== 'enroll' && state !== 'verifying';

export function duplicateText({
  id,
  state,
  data,
}: Pick<NodeInstance, 'id' | 'state'> & { data: Pick<NodeData, 'name'> }): string {
  const other = data.name === null ? id : `${data.name} (${id})`;
  return `Node ${other}, which is "${state}", is the same server. Correct redfish_address, or delete one of the two nodes`;
}

/** Every node that has this server. `place` names the system, as the BMC has just given it. */
export async function nodesOfServer(
  services: Services,
  place: BmcPlace,
  server: ServerIdentity,
): Promise<NodeInstance[]> {
  const nodes = nodesIn(services);
  const key = serverKey(server);
  const queries: Record<string, string>[] = [
    { bmc: placeKey(place) },
    { bmc: placeKey({ ...place, system: '' }) },
    ...(key ? [{ server: key }] : []),
  ];
  const found: (NodeInstance | undefined)[] = [];
  for (const labels of queries) for await (const node of nodes.scan({ labels })) found.push(node);
  const unlabelled = await unlabelledNodes(services);
  for (const { bmc = '' } of queries)
    for (const id of unlabelled.get(bmc) ?? []) found.push(await nodes.find(id));
  return found
    .filter((node) => node !== undefined)
    .filter(({ data }) => isSameServer({ place, server }, claimOf(data)));
}

const listings = new WeakMap<Services, Promise<Map<string, string[]>>>();

/** By place, the nodes that 0.1.0 stored. They get their labels at their next change, so the list never grows. */
function unlabelledNodes(services: Services): Promise<Map<string, string[]>> {
  async function list(): Promise<Map<string, string[]>> {
    const byPlace = new Map<string, string[]>();
    for await (const { id, data } of nodesIn(services).scan({})) {
      const bmc = data.server === undefined ? serverLabels(data).bmc : null;
      if (bmc) byPlace.set(bmc, [...(byPlace.get(bmc) ?? []), id]);
    }
    return byPlace;
  }
  const listing = listings.get(services) ?? list();
  listings.set(services, listing);
  listing.catch(() => listings.delete(services));
  return listing;
}
