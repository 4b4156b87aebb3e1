import { INTERFACE_KINDS } from '../drivers/catalogue.js';

// Everything that depends on the microversion. Each number is the minor version that brought the thing in.

export const OLDEST = 1;
export const NEWEST = 110;
/** The newest of 0.1.0, which had `service`, `unhold` and aborting a deploy before Ironic's versions for them. */
const FIRST_RELEASE = 82;

export type Gates = Readonly<Record<string, number>>;

/** Behaviour that changed, as opposed to a field, filter, verb or route that was added. */
export const SINCE = {
  availableState: 2,
  nodeNames: 5,
  fieldSelection: 8,
  freeFormNames: 10,
  enrollState: 11,
  chassisRemoval: 25,
  softPower: 27,
  driverDetail: 30,
  rebuildConfigdrive: 35,
  inspectWait: 39,
  inspectAbort: 41,
  detailQuery: 43,
  resetInterfaces: 45,
  configdriveObject: 56,
  allocationBackfill: 58,
  configdriveVendorData: 59,
  linkNetworkType: 64,
  deploySteps: 69,
  disableRamdisk: 70,
  biosRegistry: 74,
  deployAbort: FIRST_RELEASE,
  agentInventory: 83,
  continueInspection: 84,
  firmware: 86,
  portNames: 88,
  exactIdents: 91,
  runbooks: 92,
  portNodeIdent: 94,
  requestIdHeader: 107,
} as const;

const LATER_INTERFACES: Gates = { storage: 33, rescue: 38, bios: 40, firmware: SINCE.firmware };

function perInterface(field: (kind: string) => string, first: number): Gates {
  return Object.fromEntries(INTERFACE_KINDS.map((kind) => [field(kind), LATER_INTERFACES[kind] ?? first]));
}

/** By resource. An older version is not shown the field, and gets 406 for naming it. */
export const FIELDS_SINCE: Readonly<Record<string, Gates>> = {
  nodes: {
    driver_internal_info: 3,
    name: 5,
    inspection_started_at: 6,
    inspection_finished_at: 6,
    clean_step: 7,
    raid_config: 12,
    target_raid_config: 12,
    states: 14,
    resource_class: 21,
    portgroups: 24,
    volume: 32,
    traits: 37,
    fault: 42,
    deploy_step: 44,
    conductor_group: 46,
    automated_clean: 47,
    protected: 48,
    protected_reason: 48,
    conductor: 49,
    owner: 50,
    description: 51,
    allocation_uuid: 52,
    retired: 61,
    retired_reason: 61,
    lessee: 65,
    network_data: 66,
    boot_mode: 75,
    secure_boot: 75,
    shard: 82,
    parent_node: 83,
    service_step: 87,
    disable_power_off: 95,
    instance_name: 104,
    health: 109,
    ...perInterface((kind) => `${kind}_interface`, 31),
    network_interface: 20,
  },
  ports: {
    internal_info: 18,
    pxe_enabled: 19,
    local_link_connection: 19,
    portgroup_uuid: 24,
    physical_network: 34,
    is_smartnic: 53,
    name: SINCE.portNames,
    node_ident: SINCE.portNodeIdent,
    description: 97,
    vendor: 100,
    category: 101,
  },
  portgroups: { mode: 26, properties: 26, physical_network: 102, category: 103 },
  allocations: { owner: 60 },
  drivers: {
    properties: 14,
    type: SINCE.driverDetail,
    ...perInterface((kind) => `default_${kind}_interface`, SINCE.driverDetail),
    ...perInterface((kind) => `enabled_${kind}_interfaces`, SINCE.driverDetail),
  },
  /** The links in `GET /v1`. */
  index: {
    lookup: 22,
    heartbeat: 22,
    portgroups: 23,
    volume: 32,
    conductors: 49,
    allocations: 52,
    events: 54,
    deploy_templates: 55,
    shards: 82,
    continue_inspection: SINCE.continueInspection,
  },
};

/** By resource. Fields that Ironic shows at every version, though an older one may not name them. */
export const ALWAYS_SHOWN: Readonly<Record<string, readonly string[]>> = {
  portgroups: ['mode', 'properties'],
};

/** By resource. An older version gets 406 for using the query parameter. */
export const FILTERS_SINCE: Readonly<Record<string, Gates>> = {
  nodes: {
    provision_state: 9,
    driver: 16,
    resource_class: 21,
    fault: 42,
    conductor_group: 46,
    conductor: 49,
    owner: 50,
    lessee: 65,
    shard: 82,
    sharded: 82,
    parent_node: 83,
    include_children: 83,
    instance_name: 104,
  },
  ports: { portgroup: 24, shard: 82, description_contains: 97, conductor_groups: 99 },
  portgroups: { conductor_groups: 99, shard: 106 },
  allocations: { owner: 60 },
  drivers: { type: SINCE.driverDetail, detail: SINCE.driverDetail, fields: 77 },
};

export const VERBS_SINCE: Gates = {
  manage: 4,
  provide: 4,
  inspect: 6,
  abort: 13,
  clean: 15,
  adopt: 17,
  rescue: 38,
  unrescue: 38,
  deploy: 73,
  undeploy: 73,
  service: FIRST_RELEASE,
  unhold: FIRST_RELEASE,
};

interface RouteGate {
  /** Matched against the path after `/v1/`. */
  readonly path: RegExp;
  readonly method?: string;
  readonly since: number;
  /** What an older version gets. Default 404. */
  readonly status?: number;
}

const node = (rest: string): RegExp => new RegExp(`^nodes/[^/]+/${rest}(/|$)`);

/** The first that matches and is too new decides. */
export const ROUTES_SINCE: readonly RouteGate[] = [
  { path: node('states/raid'), since: 12, status: 406 },
  { path: /^drivers\/[^/]+\/raid\//, since: 12, status: 406 },
  { path: /^portgroups(\/|$)/, since: 23 },
  { path: /^portgroups\/[^/]+\/ports(\/|$)/, since: 24 },
  { path: node('portgroups'), since: 24 },
  { path: node('vifs'), since: 28 },
  { path: node('management/inject_nmi'), since: 29 },
  { path: /^volume(\/|$)/, since: 32 },
  { path: node('volume'), since: 32 },
  { path: node('traits'), method: 'GET', since: 37, status: 406 },
  { path: node('traits'), method: 'PUT', since: 37, status: 405 },
  { path: node('traits'), since: 37 },
  { path: node('bios'), since: 40 },
  { path: /^conductors(\/|$)/, since: 49 },
  { path: node('allocation'), since: 52 },
  { path: /^allocations(\/|$)/, method: 'GET', since: 52 },
  { path: /^allocations(\/|$)/, since: 52, status: 405 },
  { path: /^events$/, since: 54 },
  { path: /^deploy_templates(\/|$)/, method: 'GET', since: 55 },
  { path: /^deploy_templates(\/|$)/, since: 55, status: 405 },
  { path: /^allocations\//, method: 'PATCH', since: 57, status: 405 },
  { path: node('states/(boot_mode|secure_boot)'), since: 76 },
  { path: node('history'), since: 78 },
  { path: node('inventory'), since: 81 },
  { path: /^shards$/, since: 82 },
  { path: /^import\//, since: FIRST_RELEASE, status: 406 },
  { path: node('children'), since: 83 },
  { path: node('firmware'), since: SINCE.firmware },
  { path: node('vmedia'), since: 89 },
  { path: /^runbooks(\/|$)/, since: SINCE.runbooks },
  { path: node('vmedia'), method: 'GET', since: 93 },
  { path: /^inspection_rules(\/|$)/, since: 96 },
];
