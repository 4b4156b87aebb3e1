import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import {
  type ApiContext,
  Problem,
  parseInput,
  type RequestOptions,
  type Services,
} from '../../../../kit/index.js';
import { conflict, invalid } from '../answers.js';
import type { Selection } from '../listing.js';
import { PORTS } from '../machine-names.js';
import { requireVersion } from '../negotiation.js';
import { findNode } from '../nodes/lookup.js';
import {
  dictionary,
  flag,
  type Json,
  mac,
  name,
  normalMac,
  orDefault,
  orNull,
  text,
  uuid,
} from '../values.js';
import { SINCE } from '../versions.js';
import { allWith, dataOf, type Filters, type RecordKind, type Stored, type Write } from './kind.js';
import { localLink } from './local-link.js';
import {
  fleetFilters,
  identFilter,
  nodeFilter,
  nodesInFilters,
  physicalNetwork,
  refuseWhileInspecting,
  requireRewirable,
} from './of-node.js';
import { portgroupKind } from './portgroups.js';
import { Records } from './records.js';

const ADDRESS = 'MAC address';
const WIRING = ['portgroup_uuid', 'pxe_enabled', 'local_link_connection', 'physical_network'] as const;

const portSchema = z.strictObject({
  address: mac,
  name: orNull(name),
  description: orNull(text.max(255)),
  vendor: orNull(text.max(32)),
  category: orNull(text.max(80)),
  node_uuid: uuid,
  portgroup_uuid: orNull(uuid),
  pxe_enabled: orDefault(flag, true),
  is_smartnic: orDefault(flag, false),
  local_link_connection: localLink,
  physical_network: physicalNetwork,
  extra: dictionary,
});

type PortData = z.output<typeof portSchema>;
export type Port = PortData & { readonly uuid: string };

export const portKind: RecordKind<PortData> = {
  machine: PORTS,
  noun: 'port',
  path: 'ports',
  schema: portSchema,
  derived: { internal_info: () => ({}) },
  summary: ['uuid', 'address'],
  sortable: [
    'address',
    'name',
    'vendor',
    'category',
    'node_uuid',
    'portgroup_uuid',
    'pxe_enabled',
    'is_smartnic',
    'physical_network',
  ],
  labels: ['node_uuid', 'portgroup_uuid'],
  namedSince: SINCE.portNames,
  unique: (port) => ({ [ADDRESS]: port.address, ...(port.name && { name: port.name }) }),
  filters: {
    node: identFilter,
    node_uuid: uuid.optional(),
    portgroup: identFilter,
    address: mac.optional(),
    description_contains: z.string().optional(),
    ...fleetFilters,
  },
  listedAt: ['nodes/:node/ports', 'portgroups/:portgroup/ports'],
  select: selectPorts,
  prepare: withNodeUuid,
  checkWrite: checkPort,
};

export interface Ports {
  /** Takes any spelling of the address. */
  findByMac(address: string): Promise<Port | undefined>;
  listByNode(nodeUuid: string): Promise<Port[]>;
  /** Throws a 409 `Problem` if the address is taken. */
  create(
    port: Pick<Port, 'node_uuid' | 'address'> & Partial<PortData>,
    caller: RequestOptions,
  ): Promise<Port>;
}

/** Ports, for inspection and for the agent's lookup. */
export function portsOf(services: Services): Ports {
  const records = new Records(services, portKind);
  return {
    async findByMac(address): Promise<Port | undefined> {
      const port = await findPort(services, address);
      return port && dataOf(port);
    },
    listByNode: async (nodeUuid) =>
      (await allWith<PortData>(services, PORTS, { node_uuid: nodeUuid })).map(dataOf),
    create: async (port, caller) =>
      dataOf(await records.create(randomUUID(), parseInput(portSchema, port, 'The port'), caller)),
  };
}

function findPort(services: Services, address: string): Promise<Stored<PortData> | undefined> {
  return services.instances<string, PortData>(PORTS).findUnique(ADDRESS, normalMac(address) ?? '');
}

async function selectPorts(
  c: ApiContext,
  services: Services,
  filters: Filters,
): Promise<Selection<PortData>> {
  const { node = filters.node_uuid, portgroup, shard, address } = filters;
  if ([node, portgroup, shard].filter(Boolean).length > 1)
    throw new Problem(403, 'forbidden', 'Filter ports by only one of node, portgroup and shard.');
  const nodeUuid = await nodeFilter(c, services, node);
  const groupUuid = portgroup && (await new Records(services, portgroupKind).get(portgroup)).id;
  const inFleet = await nodesInFilters(services, filters);
  const words = filters.description_contains?.toLowerCase();
  const keep = ({ data }: Stored<PortData>): boolean =>
    data.node_uuid === (nodeUuid ?? data.node_uuid) &&
    data.portgroup_uuid === (groupUuid ?? data.portgroup_uuid) &&
    (inFleet?.has(data.node_uuid) ?? true) &&
    (words === undefined || data.description?.toLowerCase().includes(words) === true);
  if (address !== undefined) return { only: [await findPort(services, address)], keep };
  return { labels: { node_uuid: nodeUuid, portgroup_uuid: groupUuid }, keep };
}

async function withNodeUuid(
  c: ApiContext,
  services: Services,
  { node_ident: ident, ...body }: Json,
): Promise<Json> {
  if (ident == null) return body;
  const { id } = await findNode(c, services, parseInput(text, ident, 'node_ident'), 400);
  if ((uuid.safeParse(body.node_uuid).data ?? id) !== id)
    throw invalid('node_ident and node_uuid name two nodes.');
  return { ...body, node_uuid: id };
}

async function checkPort(write: Write<PortData>): Promise<void> {
  const { c, services, before, after } = write;
  const changed = (field: keyof PortData): boolean => !isDeepStrictEqual(before?.[field], after[field]);
  const node = await findNode(c, services, after.node_uuid, 400);
  const link = after.local_link_connection;
  if (changed('local_link_connection') && link.network_type)
    requireVersion(c, SINCE.linkNetworkType, 'local_link_connection.network_type');
  if (after.is_smartnic && !(link.port_id && link.hostname))
    throw invalid('A smart NIC needs port_id and hostname in local_link_connection.');
  if (before) {
    refuseWhileInspecting(c, node);
    if (changed('address') && (node.state === 'active' || node.data.instance_uuid) && !node.data.maintenance)
      throw conflict(
        `The address cannot change while node ${node.id} is in use, unless it is in maintenance.`,
      );
    const rewired = WIRING.find(changed);
    if (rewired) requireRewirable(node, rewired);
  }
  if (changed('node_uuid') || WIRING.some(changed)) await checkMembership(write);
}

async function checkMembership({ services, id, before, after }: Write<PortData>): Promise<void> {
  if (after.portgroup_uuid === null) return;
  const group = await new Records(services, portgroupKind).get(after.portgroup_uuid, 400);
  if (group.data.node_uuid !== after.node_uuid)
    throw invalid(`Port group ${group.id} belongs to another node.`);
  const startsBooting = after.pxe_enabled && !(before?.pxe_enabled && before.portgroup_uuid === group.id);
  if (startsBooting && !group.data.standalone_ports_supported)
    throw conflict(`Port group ${group.id} has no standalone ports, so pxe_enabled must be false.`);
  if ((group.data.physical_network ?? after.physical_network) !== after.physical_network)
    throw conflict(
      `The ports of group ${group.id} are on its physical_network, ${group.data.physical_network}.`,
    );
  const members = await allWith<PortData>(services, PORTS, { portgroup_uuid: group.id });
  const other = members.find(
    (port) => port.id !== id && port.data.physical_network !== after.physical_network,
  );
  if (other)
    throw conflict(
      `The ports of a group share one physical_network, and port ${other.id} has a different one.`,
    );
}
