import { z } from 'zod';
import { nodesIn } from '../../node/instances.js';
import { invalid } from '../answers.js';
import { CHASSIS } from '../machine-names.js';
import { dictionary, orNull, text } from '../values.js';
import { links } from '../views.js';
import type { RecordKind } from './kind.js';

const chassisSchema = z.strictObject({ description: orNull(text.max(255)), extra: dictionary });

export const chassisKind: RecordKind<z.output<typeof chassisSchema>> = {
  machine: CHASSIS,
  noun: 'chassis',
  path: 'chassis',
  schema: chassisSchema,
  derived: { nodes: ({ id }, viewer) => links(viewer, `chassis/${id}/nodes`) },
  summary: ['uuid', 'description'],
  sortable: ['description'],

  async checkDelete(services, { id }) {
    const [node] = (await nodesIn(services).list({ labels: { chassis_uuid: id }, limit: 1 })).items;
    if (node) throw invalid(`Chassis ${id} still holds nodes, such as ${node.id}.`);
  },
};
