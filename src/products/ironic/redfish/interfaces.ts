import type { z } from 'zod';
import type { Connection } from './connection.js';
import {
  adapterPort,
  chassis,
  isPresent,
  lastSegment,
  networkAdapter,
  nic,
  type Resource,
  type System,
} from './resources.js';

export type InventoryInterface = {
  name: string;
  mac_address: string;
  has_carrier: boolean | null;
  speed_mbps: number | null;
};

/** Any other status, such as Starting, says neither. */
const CARRIER = new Map<unknown, boolean>([
  ['LinkUp', true],
  ['Up', true],
  ['LinkDown', false],
  ['NoLink', false],
  ['Down', false],
]);

/** One for each MAC of the host. Some BMCs list them only with the chassis's network adapters. */
export async function readInterfaces(bmc: Connection, system: System): Promise<InventoryInterface[]> {
  const own = await readEthernetInterfaces(bmc, system);
  const found = own.length > 0 ? own : await readAdapterPorts(bmc, system);
  return found.filter(
    (each, index) => found.findIndex(({ mac_address }) => mac_address === each.mac_address) === index,
  );
}

async function readEthernetInterfaces(bmc: Connection, system: System): Promise<InventoryInterface[]> {
  return (await bmc.readMembers(system.body.EthernetInterfaces, nic)).flatMap(({ path, body }) => {
    const name = body.Id ?? lastSegment(path);
    const mac = normalMac(body.MACAddress) ?? normalMac(body.PermanentMACAddress);
    const leadsToBmc = body.Links?.HostInterface !== undefined || /^ToManager$/i.test(name);
    // "Disabled" is kept: on some BMCs it means only that no cable is plugged in.
    if (!mac || leadsToBmc || !isPresent(body)) return [];
    return {
      name,
      mac_address: mac,
      has_carrier: CARRIER.get(body.LinkStatus) ?? null,
      speed_mbps: body.SpeedMbps ?? null,
    };
  });
}

export async function readAdapters(
  bmc: Connection,
  system: System,
): Promise<Resource<z.output<typeof networkAdapter>>[]> {
  const found = [];
  for (const { body } of await bmc.findAll(system.body.Links?.Chassis ?? [], chassis)) {
    // An enclosure's adapters may belong to any of its servers.
    if ((body.Links?.ComputerSystems.length ?? 0) > 1) continue;
    found.push(...(await bmc.readMembers(body.NetworkAdapters, networkAdapter)));
  }
  return found.filter(({ body }) => isPresent(body));
}

async function readAdapterPorts(bmc: Connection, system: System): Promise<InventoryInterface[]> {
  const found: InventoryInterface[] = [];
  for (const { path, body } of await readAdapters(bmc, system))
    found.push(...(await readPorts(bmc, lastSegment(path), body.Ports ?? body.NetworkPorts)));
  return found;
}

async function readPorts(
  bmc: Connection,
  adapter: string,
  ports: string | undefined,
): Promise<InventoryInterface[]> {
  return (await bmc.readMembers(ports, adapterPort)).flatMap(({ path, body }) => {
    const addresses = [...(body.Ethernet?.AssociatedMACAddresses ?? []), ...body.AssociatedNetworkAddresses];
    const port = {
      name: `${adapter}/${body.Id ?? lastSegment(path)}`,
      has_carrier: CARRIER.get(body.LinkStatus) ?? null,
      speed_mbps: body.CurrentSpeedGbps ? body.CurrentSpeedGbps * 1000 : (body.CurrentLinkSpeedMbps ?? null),
    };
    return addresses
      .flatMap((address) => normalMac(address) ?? [])
      .map((mac_address) => ({ ...port, mac_address }));
  });
}

function normalMac(text: string | undefined): string | undefined {
  const digits = text?.toLowerCase().replace(/[:.-]/g, '') ?? '';
  if (!/^[\da-f]{12}$/.test(digits) || /^(0+|f+)$/.test(digits)) return undefined;
  return digits.replace(/..(?!$)/g, '$&:');
}
