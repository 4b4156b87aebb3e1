import type { Services } from '../../../kit/index.js';
import { conflict, invalid } from '../api/answers.js';
import type { Node } from '../api/nodes/lookup.js';
import { portsOf } from '../api/records/ports.js';
import { type Json, stringify } from '../api/values.js';
import { FAKE_HARDWARE } from '../drivers/catalogue.js';
import { nodesIn } from '../node/instances.js';
import { redfishDriverInfo } from '../redfish/index.js';
import { derivedUuid } from './derived-uuid.js';
import type { Imported } from './schema.js';

// How a repeated import knows a node that is there already.

function bmcOf(driverInfo: Json): string | undefined {
  const address = redfishDriverInfo.shape.redfish_address.safeParse(driverInfo.redfish_address).data;
  return (
    address && `${address.origin}${address.root} ${stringify(driverInfo.redfish_system_id ?? address.system)}`
  );
}

/** A server is known by its BMC, whatever it is called later. */
export function ownUuid({ driver, driver_info: info, name, ports }: Imported): string {
  const identity = (driver === FAKE_HARDWARE ? undefined : bmcOf(info)) ?? name ?? ports[0]?.address;
  if (identity == null)
    throw invalid(
      'The node needs a name, a uuid, a BMC address or a port, so that a repeated import can recognise it.',
    );
  return derivedUuid('node', identity);
}

export async function findExisting(
  services: Services,
  id: string,
  given: Imported,
): Promise<Node | undefined> {
  const nodes = nodesIn(services);
  const byId = await nodes.find(id);
  const byName = given.name === null ? undefined : await nodes.findUnique('name', given.name);
  if (byName && byName.id !== id && (byId || given.uuid !== null))
    throw conflict(`The name ${given.name} belongs to another node, ${byName.id}.`);
  const [address] =
    given.uuid === null && given.name === null ? given.ports.map((port) => stringify(port.address)) : [];
  const port = address === undefined ? undefined : await portsOf(services).findByMac(address);
  const found = byId ?? byName ?? (port && (await nodes.find(port.node_uuid)));
  const [theirs, ours] = [found?.data.driver_info ?? {}, given.driver_info].map(
    (info) => bmcOf(info)?.split(' ')[0],
  );
  if (found && theirs && ours && theirs !== ours)
    throw conflict(
      `Node ${found.data.name ?? found.id} exists with another BMC address. An import changes no setting.`,
    );
  return found;
}
