import { z } from 'zod';
import { type Json, normalMac } from '../api/values.js';
import { rootGb } from '../redfish/index.js';

// What the agent posts when it has inspected its server.

const MOST_DEVICES = 1000;

const maybe = <Schema extends z.ZodType>(schema: Schema) => schema.nullish().catch(null);
const text = maybe(z.union([z.string(), z.number().transform(String)]));
const whole = maybe(z.coerce.number().transform(Math.round));

const nic = z.looseObject({
  name: z.string(),
  mac_address: text,
  ipv4_address: text,
  ipv6_address: text,
  speed_mbps: whole,
});
type Nic = z.output<typeof nic>;

/** Whatever else it holds is kept as it came. The types are those that gophercloud decodes. */
export const postedInventory = z.looseObject({
  error: text,
  inventory: z
    .looseObject({
      interfaces: z.array(nic).max(MOST_DEVICES),
      cpu: maybe(z.looseObject({ count: whole, architecture: text, frequency: text })),
      memory: maybe(z.looseObject({ physical_mb: whole, total: whole })),
      disks: maybe(z.array(z.looseObject({ size: whole })).max(MOST_DEVICES)),
      boot: maybe(z.looseObject({ pxe_interface: text })),
      system_vendor: maybe(z.looseObject({ manufacturer: text })),
    })
    .optional(),
});
export type Inventory = NonNullable<z.output<typeof postedInventory>['inventory']>;

const macOf = ({ mac_address }: Nic): string | undefined => normalMac(mac_address ?? '');

export const macsOf = ({ interfaces }: Inventory): string[] =>
  interfaces.flatMap((each) => macOf(each) ?? []);

/** Those with an address of the site's. The USB link to the BMC has none, and may have one MAC on every server. */
export function connectedMacs({ interfaces }: Inventory): string[] {
  const isOfSite = (address: string | null | undefined): boolean =>
    Boolean(address) && !/^(169\.254\.|127\.|fe80:|::1$)/i.test(address ?? '');
  const connected = interfaces.filter(
    ({ ipv4_address, ipv6_address }) => isOfSite(ipv4_address) || (!ipv4_address && isOfSite(ipv6_address)),
  );
  return [...new Set(connected.flatMap((each) => macOf(each) ?? []))];
}

export function propertiesOf({ cpu, memory, disks, system_vendor }: Inventory): Json {
  const properties = {
    cpus: cpu?.count,
    cpu_arch: cpu?.architecture,
    memory_mb: memory?.physical_mb,
    local_gb: rootGb(disks?.map(({ size }) => ({ size: size ?? 0 })) ?? []),
    vendor: system_vendor?.manufacturer,
  };
  return Object.fromEntries(Object.entries(properties).filter(([, value]) => value));
}

/** What Ironic adds to the plugin data, and Metal3 reads. */
export function interfaceData({ interfaces, boot }: Inventory): Json {
  const bootMac = normalMac(boot?.pxe_interface?.replace(/^01-/, '') ?? '');
  const valid = interfaces.filter(macOf).map((each) => ({
    ...each,
    ipv6_address: each.ipv6_address?.replace(/%.*/, ''),
    pxe_enabled: macOf(each) === bootMac,
  }));
  const byName = Object.fromEntries(valid.map((each) => [each.name, each]));
  return { all_interfaces: byName, valid_interfaces: byName, macs: valid.map(macOf) };
}
