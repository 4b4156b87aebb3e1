import { z } from 'zod';
import { ALLOCATIONS } from '../machine-names.js';
import { findNode } from '../nodes/lookup.js';
import { traitList } from '../nodes/schema.js';
import type { RecordKind } from '../records/kind.js';
import { identFilter } from '../records/of-node.js';
import { dictionary, name, orDefault, orNull, text } from '../values.js';
import { OLDEST } from '../versions.js';

const MAX_CANDIDATES = 1000;

/** What a request may give. */
export const askedFields = z.strictObject({
  name: orNull(name),
  resource_class: orNull(text.max(80)),
  traits: orDefault(traitList, [] as string[]),
  candidate_nodes: orDefault(z.array(text).max(MAX_CANDIDATES), [] as string[]),
  owner: orNull(text.max(255)),
  extra: dictionary,
});

const allocationSchema = askedFields.extend({
  /** Set from the start only for a backfill. */
  node_uuid: orNull(text),
  last_error: orNull(text),
});

export type AllocationData = z.output<typeof allocationSchema>;

export const allocationKind: RecordKind<AllocationData> = {
  machine: ALLOCATIONS,
  noun: 'allocation',
  path: 'allocations',
  schema: allocationSchema,
  patchable: ['name', 'extra'],
  derived: { state: ({ state }) => state },
  sortable: ['name', 'state', 'resource_class', 'owner', 'node_uuid', 'last_error'],
  labels: ['node_uuid', 'resource_class', 'owner'],
  namedSince: OLDEST,
  unique: (allocation) => ({ name: allocation.name }),
  filters: { node: identFilter, resource_class: identFilter, owner: identFilter, state: identFilter },

  async select(c, services, { node, resource_class, owner, state }) {
    const nodeUuid = node === undefined ? undefined : (await findNode(c, services, node, 400)).id;
    return {
      states: state === undefined ? undefined : [state],
      labels: { node_uuid: nodeUuid, resource_class, owner },
    };
  },
};
