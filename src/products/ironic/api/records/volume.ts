import { z } from 'zod';
import type { Services } from '../../../../kit/index.js';
import { nodesIn } from '../../node/instances.js';
import { invalid } from '../answers.js';
import { VOLUME_CONNECTORS, VOLUME_TARGETS } from '../machine-names.js';
import { findNode } from '../nodes/lookup.js';
import { dictionary, text, uuid, wholeNumber } from '../values.js';
import type { RecordKind } from './kind.js';
import { identFilter, nodeFilter } from './of-node.js';

const connectorSchema = z.strictObject({
  node_uuid: uuid,
  type: text.max(32),
  connector_id: text.max(255),
  extra: dictionary,
});

const targetSchema = z.strictObject({
  node_uuid: uuid,
  volume_type: text.max(64),
  volume_id: text.max(255),
  boot_index: wholeNumber(0),
  properties: dictionary,
  extra: dictionary,
});

export const connectorKind: RecordKind<z.output<typeof connectorSchema>> = {
  ...volumeRules('connector'),
  machine: VOLUME_CONNECTORS,
  schema: connectorSchema,
  summary: ['uuid', 'node_uuid', 'type', 'connector_id'],
  sortable: ['node_uuid', 'type', 'connector_id'],
  unique: ({ type, connector_id: id }) => ({ 'type and id': JSON.stringify([type, id]) }),
};

export const targetKind: RecordKind<z.output<typeof targetSchema>> = {
  ...volumeRules('target'),
  machine: VOLUME_TARGETS,
  schema: targetSchema,
  summary: ['uuid', 'node_uuid', 'volume_type', 'boot_index', 'volume_id'],
  sortable: ['node_uuid', 'volume_type', 'boot_index', 'volume_id'],
  sealed: ['properties'],
  unique: ({ node_uuid: node, boot_index: index }) => ({ 'node and boot index': `${node} ${index}` }),
};

function volumeRules<Data extends { node_uuid: string }>(
  what: string,
): Omit<RecordKind<Data>, 'machine' | 'schema' | 'sortable'> {
  const noun = `volume ${what}`;
  return {
    noun,
    path: `volume/${what}s`,
    labels: ['node_uuid'],
    filters: { node: identFilter },
    listedAt: [`nodes/:node/volume/${what}s`],
    select: async (c, services, { node }) => ({ labels: { node_uuid: await nodeFilter(c, services, node) } }),
    async checkWrite({ c, services, before, after }) {
      await findNode(c, services, after.node_uuid, 400);
      if (before) await requirePoweredOff(services, after.node_uuid, `${noun} update`);
    },
    checkDelete: (services, { data }) => requirePoweredOff(services, data.node_uuid, `${noun} deletion`),
  };
}

/** The message begins with Ironic's words, since its test suite matches on them. */
async function requirePoweredOff(services: Services, nodeUuid: string, action: string): Promise<void> {
  const node = await nodesIn(services).find(nodeUuid);
  if (node && node.data.power_state !== 'power off')
    throw invalid(
      `The requested action "${action}" can not be performed on node ${nodeUuid} until it is powered off.`,
    );
}
