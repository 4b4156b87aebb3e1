import { defineMachine, type Machine } from '../../../index.js';
import { MACHINES } from '../ids.js';
import type { YarnSettings } from '../settings.js';
import * as node from './rm-node-actions.js';
import { ENDED_STATES, LIVE_STATES } from './rm-node-actions.js';
import { stay } from './shared.js';

export function rmNode(settings: YarnSettings): Machine {
  const { nodeLiveness, retention } = settings;
  const draining = node.draining(settings);
  const liveness = { after: nodeLiveness, event: 'EXPIRE' } as const;
  const ended = {
    stable: true,
    enter: node.deactivate,
    timeout: { after: retention, event: 'PURGE' },
  } as const;
  return defineMachine({
    name: MACHINES.node,
    description: 'One run of a worker: its health, its containers and the orders that wait for it',
    managedBy: 'the command "statehouse worker" and DELETE /ws/v1/cluster/nodes/{id}',
    labels: ({ name }) => ({ name }),
    data: node.nodeData,
    events: node.nodeEvents,
    initial: 'NEW',
    onCreate: (step) => step.raise('STARTED'),
    states: {
      NEW: {},
      RUNNING: { stable: true, enter: node.tellScheduler, timeout: liveness },
      UNHEALTHY: { enter: node.turnUnhealthy, timeout: liveness },
      DECOMMISSIONING: { enter: node.tellScheduler, timeout: { after: nodeLiveness, event: 'DEADLINE' } },
      DECOMMISSIONED: ended,
      LOST: ended,
      REBOOTED: ended,
      SHUTDOWN: ended,
    },
    transitions: [
      { from: 'NEW', event: 'STARTED', to: ['RUNNING', 'UNHEALTHY'], action: node.started },
      {
        from: ['RUNNING', 'UNHEALTHY'],
        event: 'STATUS_UPDATE',
        to: ['RUNNING', 'UNHEALTHY'],
        action: node.statusUpdate,
      },

      { from: LIVE_STATES, event: 'GRACEFUL_DECOMMISSION', to: 'DECOMMISSIONING', action: draining.begin },
      {
        from: 'DECOMMISSIONING',
        event: 'STATUS_UPDATE',
        to: ['DECOMMISSIONING', 'DECOMMISSIONED'],
        action: draining.statusUpdate,
      },
      {
        from: 'DECOMMISSIONING',
        event: 'RECONNECTED',
        to: ['DECOMMISSIONING', 'DECOMMISSIONED'],
        action: node.leaveIfIdle,
      },
      { from: 'DECOMMISSIONING', event: 'RECOMMISSION', to: 'RUNNING' },

      { from: ['NEW', ...LIVE_STATES], event: 'DECOMMISSION', to: 'DECOMMISSIONED' },
      { from: ['NEW', ...LIVE_STATES], event: 'EXPIRE', to: 'LOST' },
      { from: LIVE_STATES, event: 'REBOOTING', to: 'REBOOTED' },
      { from: LIVE_STATES, event: 'SHUTDOWN', to: 'SHUTDOWN' },

      ...stay(LIVE_STATES, 'CLEANUP_APP', node.cleanUpApp),
      ...stay(LIVE_STATES, 'CLEANUP_CONTAINER', node.cleanUpContainer),
      ...stay(['RUNNING', 'UNHEALTHY'], 'RECONNECTED'),
      ...stay(['RUNNING', 'UNHEALTHY'], 'SIGNAL_CONTAINER'),
      ...stay(['RUNNING'], 'UPDATE_CONTAINER'),
      ...stay(['NEW', ...LIVE_STATES, ...ENDED_STATES], 'RESOURCE_UPDATE'),
      ...stay(
        ['NEW', ...LIVE_STATES, 'DECOMMISSIONED', 'LOST', 'SHUTDOWN'],
        'FINISHED_CONTAINERS_PULLED_BY_AM',
      ),
    ],
    commands: node.commands,
  });
}
