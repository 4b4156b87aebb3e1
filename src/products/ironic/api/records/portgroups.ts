import { z } from 'zod';
import { callerOf, type Services } from '../../../../kit/index.js';
import { invalid } from '../answers.js';
import { PORTGROUPS, PORTS } from '../machine-names.js';
import { findNode } from '../nodes/lookup.js';
import { dictionary, flag, type Json, mac, name, orDefault, orNull, text, uuid } from '../values.js';
import { OLDEST } from '../versions.js';
import { links } from '../views.js';
import { allWith, type RecordKind, type Stored } from './kind.js';
import {
  fleetFilters,
  identFilter,
  nodeFilter,
  nodesInFilters,
  physicalNetwork,
  refuseWhileInspecting,
  requireRewirable,
} from './of-node.js';

const ADDRESS = 'MAC address';

const portgroupSchema = z.strictObject({
  name: orNull(name),
  address: orNull(mac),
  node_uuid: uuid,
  mode: orDefault(text.max(255), 'active-backup'),
  standalone_ports_supported: orDefault(flag, true),
  physical_network: physicalNetwork,
  category: orNull(text.max(80)),
  properties: dictionary,
  extra: dictionary,
});

type PortgroupData = z.output<typeof portgroupSchema>;

export const portgroupKind: RecordKind<PortgroupData> = {
  machine: PORTGROUPS,
  noun: 'port group',
  path: 'portgroups',
  schema: portgroupSchema,
  derived: { internal_info: () => ({}), ports: ({ id }, viewer) => links(viewer, `portgroups/${id}/ports`) },
  summary: ['uuid', 'address', 'name'],
  sortable: ['name', 'address', 'node_uuid', 'mode', 'standalone_ports_supported'],
  labels: ['node_uuid'],
  namedSince: OLDEST,
  unique: (group) => ({ name: group.name, [ADDRESS]: group.address }),
  filters: { node: identFilter, address: mac.optional(), ...fleetFilters },
  listedAt: ['nodes/:node/portgroups'],

  async select(c, services, filters) {
    const nodeUuid = await nodeFilter(c, services, filters.node);
    const inFleet = await nodesInFilters(services, filters);
    const keep = ({ data }: Stored<PortgroupData>): boolean =>
      data.node_uuid === (nodeUuid ?? data.node_uuid) && (inFleet?.has(data.node_uuid) ?? true);
    if (filters.address === undefined) return { labels: { node_uuid: nodeUuid }, keep };
    return {
      only: [
        await services.instances<string, PortgroupData>(PORTGROUPS).findUnique(ADDRESS, filters.address),
      ],
      keep,
    };
  },

  async checkWrite({ c, services, id, before, after }) {
    const node = await findNode(c, services, after.node_uuid, 400);
    if (!before) return;
    refuseWhileInspecting(c, node);
    if ((before.physical_network ?? null) !== after.physical_network)
      requireRewirable(node, 'physical_network');
    if (before.node_uuid === after.node_uuid) return;
    requireRewirable(node, "A port group's node");
    await requireEmpty(services, id);
  },

  /** Its ports follow it to its physical network. */
  async afterPatch(c, services, { id, data: { physical_network: value } }) {
    if (value === null) return;
    const data = [{ op: 'add', path: '/physical_network', value }];
    for (const port of await allWith<Json>(services, PORTS, { portgroup_uuid: id }))
      if (port.data.physical_network !== value)
        await services.instances(PORTS).send(port.id, { name: 'patch', data }, callerOf(c));
  },

  checkDelete: (services, { id }) => requireEmpty(services, id),
};

async function requireEmpty(services: Services, id: string): Promise<void> {
  const ports = await allWith(services, PORTS, { portgroup_uuid: id });
  if (ports.length > 0)
    throw invalid(`Port group ${id} still has ports: ${ports.map((port) => port.id).join(', ')}.`);
}
