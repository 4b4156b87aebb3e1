import { MASK } from '../../../../kit/index.js';
import { isObject, type Json, stringify } from '../../api/values.js';
import { DRIVERS, INTERFACE_KINDS } from '../../drivers/catalogue.js';
import { NODE_STATES, phaseOf } from '../../node/states.js';
import type { Entry } from './entry.js';

/** What Ironic shows and nobody sets. */
const READ_ONLY = new Set([
  ...['links', 'created_at', 'updated_at', 'internal_info', 'driver_internal_info', 'states', 'volume'],
  ...[
    'reservation',
    'conductor',
    'allocation_uuid',
    'console_enabled',
    'clean_step',
    'deploy_step',
    'service_step',
  ],
  ...['target_power_state', 'target_provision_state', 'provision_updated_at', 'node_uuid'],
  ...['inspection_started_at', 'inspection_finished_at', 'health'],
]);

const RECORD_LISTS = ['ports', 'portgroups', 'volume_connectors', 'volume_targets'];
const MAY_BE_MASKED = ['driver_info', 'instance_info', 'steps', 'volume_targets'];

/** Interfaces that Ironic has. Any other name is a mistake, and is left for the service to refuse. */
const IRONIC_INTERFACE =
  /^(no-\w+|fake|i?pxe|http(-ipxe)?|flat|neutron|agent|inspector|iscsi|ansible|anaconda|bootc|cinder|external|ipmitool.*|(redfish|idrac|ilo5?|irmc|ibmc|xclarity)(-.+)?)$/;

export interface Adapted extends Entry {
  /** Where the source held a mask in place of a secret. Those values are left out. */
  readonly masked: readonly string[];
  /** The drivers and interfaces that were replaced, which matters only if the node is new. */
  readonly changes: readonly string[];
}

/** Turns what Ironic stores into what we can run, and notes each change. */
export function adapt(entry: Entry, defaultState: string | undefined): Adapted {
  const masked: string[] = [];
  const changes: string[] = [];
  const fields = writable(entry.fields);
  for (const field of MAY_BE_MASKED)
    if (field in fields) fields[field] = unmasked(fields[field], field, masked);
  if (entry.kind !== 'nodes') return { ...entry, fields, masked, changes };
  fields.provision_state ??= defaultState;
  const fault = entry.fault ?? stateFault(fields) ?? adaptDriver(fields, changes);
  return { ...entry, fields, masked, changes, fault };
}

function writable(record: Json): Json {
  const fields = Object.fromEntries(Object.entries(record).filter(([field]) => !READ_ONLY.has(field)));
  for (const name of RECORD_LISTS) {
    const list = fields[name];
    // In a saved answer of Ironic's, these lists hold links.
    if (Array.isArray(list))
      fields[name] = list
        .filter((item) => !item?.href)
        .map((item) => (isObject(item) ? writable(item) : item));
  }
  return fields;
}

function unmasked(value: unknown, path: string, masked: string[]): unknown {
  if (Array.isArray(value)) return value.map((item, index) => unmasked(item, `${path}.${index}`, masked));
  if (!isObject(value)) return value;
  const kept: [string, unknown][] = [];
  for (const [key, item] of Object.entries(value)) {
    if (typeof item === 'string' && item.includes(MASK)) masked.push(`${path}.${key}`);
    else kept.push([key, unmasked(item, `${path}.${key}`, masked)]);
  }
  return Object.fromEntries(kept);
}

function stateFault({ provision_state: state }: Json): string | undefined {
  const isBusy = NODE_STATES.some((known) => known === state && phaseOf(known) !== 'rest');
  return isBusy ? `It is "${state}". Import it again once that work has ended.` : undefined;
}

/** With the names that they had before hardware types, such as pxe_ipmitool. */
const OTHER_DRIVER = /^((pxe|agent|iscsi)_\w+|ipmi(tool)?|intel-ipmi|ilo5?|irmc|ibmc|xclarity|snmp|idrac)$/;

function adaptDriver(fields: Json, changes: string[]): string | undefined {
  const info = isObject(fields.driver_info) ? fields.driver_info : {};
  const given = fields.driver ?? (info.ipmi_address == null ? undefined : 'ipmi');
  if (typeof given === 'string' && OTHER_DRIVER.test(given)) {
    if (info.redfish_address == null)
      return `${given.includes('ipmi') ? 'It has only IPMI' : `Its driver is ${given}, with no Redfish address`}, and Statehouse cannot drive it: it speaks only Redfish. If its BMC does too, give it a driver_info.redfish_address, or in instackenv.json the pm_type redfish.`;
    fields.driver = DRIVERS.has(given) ? given : 'redfish';
    if (fields.driver !== given) changes.push(`driver ${given} becomes redfish`);
  }
  const driver = DRIVERS.get(stringify(fields.driver ?? 'redfish'));
  for (const kind of INTERFACE_KINDS) {
    const [field, choices] = [`${kind}_interface`, driver?.interfaces[kind]];
    const chosen = fields[field];
    if (!choices || typeof chosen !== 'string' || choices.includes(chosen) || !IRONIC_INTERFACE.test(chosen))
      continue;
    const like =
      chosen === 'inspector'
        ? 'agent'
        : chosen.replace(/^(idrac-)?redfish/, driver === DRIVERS.get('idrac') ? 'idrac-redfish' : 'redfish');
    fields[field] = choices.includes(like) ? like : choices[0];
    changes.push(`${field} ${chosen} becomes ${fields[field]}`);
  }
  return undefined;
}
