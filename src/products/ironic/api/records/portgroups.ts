import { z } from 'zod';
import type { Services } from '../../../../kit/index.js';
import { invalid } from '../answers.js';
import { PORTGROUPS, PORTS } from '../machine-names.js';
import { findNode } from '../nodes/lookup.js';
import { dictionary, flag, mac, name, orDefault, orNull, text, uuid } from '../values.js';
import { links } from '../views.js';
import { allWith, type RecordKind } from './kind.js';
import { identFilter, nodeFilter, refuseWhileInspecting, requireRewirable } from './of-node.js';

const ADDRESS = 'MAC address';

const portgroupSchema = z.strictObject({
  name: orNull(name),
  address: orNull(mac),
  node_uuid: uuid,
  mode: orDefault(text.max(255), 'active-backup'),
  standalone_ports_supported: orDefault(flag, true),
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
  named: true,
  unique: (group) => ({ name: group.name, [ADDRESS]: group.address }),
  filters: { node: identFilter, address: mac.optional() },
  listedAt: ['nodes/:node/portgroups'],

  async select(c, services, { node, address }) {
    const nodeUuid = await nodeFilter(c, services, node);
    if (address === undefined) return { labels: { node_uuid: nodeUuid } };
    const group = await services.instances<string, PortgroupData>(PORTGROUPS).findUnique(ADDRESS, address);
    return { only: [group], keep: ({ data }) => data.node_uuid === (nodeUuid ?? data.node_uuid) };
  },

  async checkWrite({ c, services, id, before, after }) {
    const node = await findNode(c, services, after.node_uuid, 400);
    if (!before) return;
    refuseWhileInspecting(c, node);
    if (before.node_uuid === after.node_uuid) return;
    requireRewirable(node, "A port group's node");
    await requireEmpty(services, id);
  },

  checkDelete: (services, { id }) => requireEmpty(services, id),
};

async function requireEmpty(services: Services, id: string): Promise<void> {
  const ports = await allWith(services, PORTS, { portgroup_uuid: id });
  if (ports.length > 0)
    throw invalid(`Port group ${id} still has ports: ${ports.map((port) => port.id).join(', ')}.`);
}
