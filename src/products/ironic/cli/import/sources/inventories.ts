import { isObject, type Json, stringify } from '../../../api/values.js';
import type { Entry } from '../entry.js';

// Other tools' descriptions of a server, turned into a node's fields.

export type Translated = Pick<Entry, 'fields' | 'notes'>;

/** Those that mean the same in both tools and in a node. */
const SAME =
  /^(name|uuid|description|resource_class|conductor_group|owner|lessee|shard|traits|extra|automated_clean|disable_power_off|\w+_interface)$/;

const objectOf = (value: unknown): Json => (isObject(value) ? value : {});
const listOf = (value: unknown): unknown[] => (value == null ? [] : [value].flat());
const isGiven = ([, value]: [string, unknown]): boolean => value != null && value !== '';
const given = (fields: Json): Json => Object.fromEntries(Object.entries(fields).filter(isGiven));

/** Both tools write numbers as text. */
const count = (value: unknown): unknown =>
  /^\s*\d{1,15}\s*$/.test(stringify(value)) ? Number(value) : value;

function split(rest: Json): { same: Json; notes: string[] } {
  const entries = Object.entries(rest).filter(isGiven);
  const unused = entries.map(([key]) => key).filter((key) => !SAME.test(key));
  return {
    same: Object.fromEntries(entries.filter(([key]) => SAME.test(key))),
    notes: unused.length > 0 ? [`a node has no place for ${unused.join(', ')}`] : [],
  };
}

/** Bifrost's inventory has one key for each server. */
export function isBifrostHost(value: unknown): value is Json {
  return isObject(value) && Object.keys(value).some((key) => /^\s*(driver|driver_info|nics)\s*$/i.test(key));
}

export function fromBifrost(key: string, host: Json): Translated {
  const { driver, driver_info, nics, properties, instance_info, ...rest } = host;
  const { same, notes } = split(rest);
  // Older inventories group these by interface.
  const { power, deploy, management, console, ...flat } = objectOf(driver_info);
  const { ram, disk_size, cpus, ...others } = objectOf(properties);
  const fields = {
    name: key,
    ...same,
    driver,
    instance_info,
    driver_info: given(Object.assign({}, ...[power, deploy, management, console].map(objectOf), flat)),
    properties: given({ memory_mb: count(ram), local_gb: count(disk_size), cpus: count(cpus), ...others }),
    ports: listOf(nics)
      .map((nic) => (isObject(nic) ? nic.mac : nic))
      .filter(Boolean)
      .map((address) => ({ address })),
  };
  return { fields: given(fields), notes };
}

/** TripleO's `instackenv.json` has these in place of a driver and its `driver_info`. */
export function isInstackNode(value: unknown): boolean {
  return isObject(value) && Object.keys(value).some((key) => /^\s*pm_(type|addr)\s*$/i.test(key));
}

/** The keys of that file besides `nodes`, which were for its virtual test beds. */
export const INSTACK_KEY = /^(ssh-user|ssh-key|power_manager|host-ip|seed-ip|arch)$/;

export function fromInstack(node: Json): Translated {
  const { pm_type, pm_addr, pm_port, pm_user, pm_password, pm_system_id, mac, ports, ...more } = node;
  const { cpu, memory, disk, arch, capabilities, root_device, ...rest } = more;
  const ownKeys = Object.entries(rest).filter(([key]) => key.startsWith('redfish_'));
  const { same, notes } = split(
    Object.fromEntries(Object.entries(rest).filter(([key]) => !key.startsWith('redfish_'))),
  );
  const driver = stringify(pm_type).toLowerCase() || 'ipmi';
  // A Dell server is driven over Redfish only where an interface says so. Its port is otherwise WS-Man's.
  const isRedfish = driver === 'redfish' || (driver === 'idrac' && stringify(same).includes('redfish'));
  const bmc = isRedfish && {
    redfish_address: withPort(stringify(pm_addr), stringify(pm_port)),
    redfish_username: pm_user,
    redfish_password: pm_password,
    redfish_system_id: pm_system_id,
  };
  const listed = isObject(capabilities)
    ? Object.entries(capabilities)
        .map(([name, value]) => `${name}:${stringify(value)}`)
        .join()
    : capabilities;
  const fields = {
    ...same,
    driver,
    driver_info: given({ ...bmc, ...Object.fromEntries(ownKeys) }),
    properties: given({
      cpus: count(cpu),
      memory_mb: count(memory),
      local_gb: count(disk),
      cpu_arch: arch,
      capabilities: listed,
      root_device,
    }),
    ports: [...listOf(ports), ...listOf(mac)].map((port) => (isObject(port) ? port : { address: port })),
  };
  return { fields, notes };
}

function withPort(address: string, port: string): string {
  const full = address.includes('://') ? address : `https://${address}`;
  if (port === '' || !URL.canParse(full)) return address;
  return Object.assign(new URL(full), { port }).href;
}
