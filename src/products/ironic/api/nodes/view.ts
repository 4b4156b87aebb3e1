import { interfaceOf } from '../../drivers/catalogue.js';
import type { NodeFields } from '../../node/data.js';
import { type PresentedNode, presentNode } from '../../node/present.js';
import { isStable } from '../../node/states.js';
import { CONDUCTOR } from '../conductors.js';
import type { Listable } from '../listing.js';
import { SINCE } from '../versions.js';
import { commonFields, type Getter, links, timestamp, timestampOrNull, View } from '../views.js';
import type { Node } from './lookup.js';
import { PATCHABLE } from './schema.js';

const STORED: readonly (keyof NodeFields)[] = [
  ...PATCHABLE,
  'allocation_uuid',
  'boot_mode',
  'console_enabled',
  'fault',
  'health',
  'inspection_finished_at',
  'inspection_started_at',
  'last_error',
  'maintenance_reason',
  'power_state',
  'raid_config',
  'secure_boot',
  'target_raid_config',
  'traits',
];

const DOCUMENTS = /^(extra|properties|traits|network_data|.*_info|.*raid_config)$/;

const presented = new WeakMap<Node, PresentedNode>();

/** The fields that follow from the node's work are worked out once per answer, and only if one is shown. */
function derived(field: keyof PresentedNode): Getter<Node> {
  return (node) => {
    if (!presented.has(node)) presented.set(node, presentNode(node.data));
    return presented.get(node)?.[field];
  };
}

const below =
  (path: string): Getter<Node> =>
  ({ id }, viewer) =>
    links(viewer, `nodes/${id}/${path}`);

export const nodeView = new View<Node>('nodes', {
  ...commonFields('nodes'),
  ...Object.fromEntries(STORED.map((field): [string, Getter<Node>] => [field, ({ data }) => data[field]])),
  firmware_interface: ({ data }) => interfaceOf(data, 'firmware'),
  disable_power_off: ({ data }) => data.disable_power_off ?? false,
  provision_state({ state }, { version }): string | null {
    if (state === 'available' && version < SINCE.availableState) return null;
    return state === 'inspect wait' && version < SINCE.inspectWait ? 'inspecting' : state;
  },
  target_provision_state: ({ state, target }) => (isStable(state) ? null : target),
  provision_updated_at: ({ visit, enteredAt }) => (visit > 1 ? timestamp(enteredAt) : null),
  inspection_started_at: ({ data }) => timestampOrNull(data.inspection_started_at),
  inspection_finished_at: ({ data }) => timestampOrNull(data.inspection_finished_at),
  target_power_state: derived('target_power_state'),
  driver_internal_info: derived('driver_internal_info'),
  clean_step: derived('clean_step'),
  deploy_step: derived('deploy_step'),
  service_step: derived('service_step'),
  // There are no locks.
  reservation: () => null,
  conductor: () => CONDUCTOR,
  ports: below('ports'),
  states: below('states'),
  portgroups: below('portgroups'),
  volume: below('volume'),
});

export const nodeList: Listable<Node['data']> = {
  noun: 'node',
  listKey: 'nodes',
  view: nodeView,
  summary: ['uuid', 'name', 'instance_uuid', 'power_state', 'provision_state', 'maintenance'],
  sortable: [
    'uuid',
    'created_at',
    'updated_at',
    'provision_state',
    'provision_updated_at',
    'target_provision_state',
    'target_power_state',
    'reservation',
    ...STORED.filter((field) => !DOCUMENTS.test(field)),
  ],
};
