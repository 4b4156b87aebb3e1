import { isSecretKey } from '../../../api/sealing.js';
import { type Json, normalMac } from '../../../api/values.js';
import { INTERFACE_KINDS } from '../../../drivers/catalogue.js';
import { KEYWORD_FIELD } from '../entry.js';

/** Where a column's cells go: a field of the node, or a key within one. */
export type Column = readonly [field: string, key?: string];

const FIELDS = [
  ...[
    'name',
    'uuid',
    'description',
    'driver',
    'resource_class',
    'owner',
    'lessee',
    'shard',
    'conductor_group',
  ],
  ...['instance_uuid', 'chassis_uuid', 'provision_state', 'power_state', 'traits', 'automated_clean'],
  ...['maintenance', 'maintenance_reason', 'protected', 'protected_reason', 'retired', 'retired_reason'],
  ...['disable_power_off', 'parent_node', 'instance_name'],
  ...INTERFACE_KINDS.map((kind) => `${kind}_interface`),
];

const BMC = '((bmc|redfish|idrac|ilo|ipmi|oob)_)';

const ALIASES: readonly (readonly [RegExp, Column])[] = [
  [/^((node|server|host)(_?name)?)$/, ['name']],
  [/^(state|provisioning_state)$/, ['provision_state']],
  [/^power$/, ['power_state']],
  [/^class$/, ['resource_class']],
  [/^((nic|port|pxe|boot)_?\d*_)?macs?(_?address(es)?)?(_?\d+)?$|^ports?$/, ['ports']],
  [
    new RegExp(`^(${BMC}(address|ip|ip_address|url|host|hostname)|address|bmc)$`),
    ['driver_info', 'redfish_address'],
  ],
  [new RegExp(`^${BMC}?(user|user_?name|login)$`), ['driver_info', 'redfish_username']],
  [new RegExp(`^${BMC}?(password|pass|passwd)$`), ['driver_info', 'redfish_password']],
  [new RegExp(`^${BMC}?system(_id)?$`), ['driver_info', 'redfish_system_id']],
  [new RegExp(`^${BMC}?verify_ca$`), ['driver_info', 'redfish_verify_ca']],
];

const COUNTS = ['cpus', 'memory_mb', 'local_gb'];
const KEYS: readonly (readonly [RegExp, string])[] = [
  [
    /^(redfish_\w+|(deploy|rescue)_(iso|kernel|ramdisk)|bootloader|kernel_append_params|\w+_timeout)$/,
    'driver_info',
  ],
  [/^(boot_iso|image_source|image_checksum)$/, 'instance_info'],
  [new RegExp(`^(${COUNTS.join('|')}|cpu_arch|capabilities)$`), 'properties'],
];

const snakeCase = (title: string): string =>
  title
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, '_')
    .replace(/^_|_$/g, '');

/** Undefined for a title that we do not know. */
export function columnOf(title: string): Column | undefined {
  const [, field, key] =
    /^\s*(driver[ _]info|instance[ _]info|properties|extra)\s*[./:]\s*(.*\S)/i.exec(title) ?? [];
  if (field && key && key !== '__proto__') {
    const inExtra = snakeCase(field) === 'extra';
    return [snakeCase(field), inExtra ? key : snakeCase(key)];
  }
  const name = snakeCase(title);
  if (FIELDS.includes(name)) return [name];
  const holder = KEYS.find(([pattern]) => pattern.test(name))?.[1];
  return (
    ALIASES.find(([pattern]) => pattern.test(name))?.[1] ??
    (holder === undefined ? undefined : [holder, name])
  );
}

export const isSecret = ([, key]: Column): boolean => key !== undefined && isSecretKey(key);

/** Puts a cell into the node, or returns what is wrong with it. */
export function fill(node: Json, [field, key]: Column, cell: string): string | undefined {
  if (key !== undefined) {
    const value = field === 'properties' && COUNTS.includes(key) ? wholeNumber(cell) : cell;
    if (value === undefined)
      return `${key} is ${JSON.stringify(cell)}, which is not plainly a whole number. Write it as digits alone.`;
    node[field] = { ...(node[field] as Json), [key]: value };
  } else if (field === 'ports') {
    const addresses = itemsOf(cell);
    const bad = addresses.find((address) => normalMac(address) === undefined);
    if (bad !== undefined) return `${JSON.stringify(bad)} is not a MAC address.`;
    node.ports = [...((node.ports as Json[]) ?? []), ...addresses.map((address) => ({ address }))];
  } else node[field] = fieldValue(field, cell);
  return undefined;
}

const itemsOf = (cell: string): string[] => cell.split(/[\s,;|]+/).filter((item) => item !== '');

function fieldValue(field: string, cell: string): unknown {
  if (field === 'traits') return itemsOf(cell.toUpperCase());
  if (field === 'power_state') return cell.toLowerCase().replace(/^(on|off)$/, 'power $1');
  return KEYWORD_FIELD.test(field) ? cell.toLowerCase() : cell;
}

/** With thousands grouped, or decimals of zero. "1.024" may be either, so it is not guessed at. */
function wholeNumber(cell: string): number | undefined {
  const digits = cell.replace(/[.,]0{1,2}$/, '');
  const isGrouped = /^[1-9]\d{0,2}([,'’\s]\d{3})+$|^[1-9]\d{0,2}(\.\d{3}){2,}$/.test(digits);
  const value = Number(digits.replace(/\D/g, ''));
  return (isGrouped || /^\d+$/.test(digits)) && Number.isSafeInteger(value) ? value : undefined;
}
