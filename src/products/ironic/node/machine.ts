import {
  defineMachine,
  done,
  fromNames,
  type HookFunction,
  ignoreIfGone,
  type Machine,
  type StateDefinition,
} from '../../../index.js';
import { releaseInstance } from '../api/nodes/allocation.js';
import { editCommands } from '../api/nodes/edits.js';
import { isFake } from '../drivers/options.js';
import { observePower, shareOf } from '../fleet/drift.js';
import { queueingCommands, releaseSlot } from '../fleet/queueing.js';
import { serverCommands } from '../servers/commands.js';
import { serverLabels } from '../servers/duplicates.js';
import type { Site } from '../site.js';
import { heartbeat, lookup, takeInventory } from './callbacks.js';
import { hookCommands, operatorCommands } from './commands.js';
import { NODE_MACHINE, type NodeData, type NodeStep, nodeData } from './data.js';
import { isDeployedState } from './erasing.js';
import type { TableEvent, WorkEvent } from './event-names.js';
import { NODE_EVENTS, type NodeEvents } from './events.js';
import { isInBmcStep } from './operation.js';
import { presentNode } from './present.js';
import { ASK_AGAIN, proceed, refuseMidStep, WORK } from './proceed.js';
import { requestCommands } from './requests.js';
import { isStable, isWaitState, NODE_STATES, type NodeState, TARGETS } from './states.js';
import { transitions } from './table.js';
import { patience } from './timeouts.js';
import { refuseIfProtected } from './verbs.js';

type NodeMachine = Machine<NodeState, keyof NodeEvents, NodeData, NodeEvents>;

/** Ironic's provisioning machine. `work` does the current task of a node's operation. */
export function nodeMachine(context: Site, work: HookFunction<NodeData, WorkEvent>): NodeMachine {
  const { settings } = context;
  return defineMachine({
    name: NODE_MACHINE,
    description: "A bare-metal server's life, in Ironic's provisioning states",
    data: nodeData,
    initial: 'enroll',
    states: fromNames(NODE_STATES, (state) => defineState(state, context)),
    events: NODE_EVENTS,
    transitions: transitions(context),
    commands: {
      ...operatorCommands,
      ...requestCommands(context),
      ...hookCommands,
      ...queueingCommands,
      ...editCommands,
      ...serverCommands,
      lookup,
      inventory: takeInventory,
      heartbeat: (step) => heartbeat(step, settings),
      power_sync: (step) => observePower(step, settings),
    },
    hooks: {
      // The hook counts its own attempts, since each node may set the number.
      [WORK]: {
        run: work,
        timeout: '4m',
        retry: { attempts: 100, maxDelay: '15s' },
        onFailure: 'step_failed',
        // Each step reads the BMC first, so the next one needs no word from one that was cut short.
        abortable: true,
      },
      [ASK_AGAIN]: { run: () => done('slot_wanted'), abortable: true },
    },
    // An imported node does not say which clean step failed, so its disks may hold a tenant's data.
    onCreate: (step) =>
      step.update({
        syncShare: shareOf(step.id),
        eraseOwed: step.state === 'clean failed',
        holdsData: isDeployedState(step.state),
      }),
    onDelete,
    onUndelivered: ignoreIfGone,
    managedBy: '/v1/nodes',
    labels,
    unique: ({ name, instance_uuid }) => ({ name, instance_uuid }),
    present: presentNode,
  });
}

function defineState(state: NodeState, { settings }: Site): StateDefinition<NodeData, NodeState, TableEvent> {
  const place = isStable(state) ? { stable: true } : { target: TARGETS[state] };
  if (!isWaitState(state)) return { ...place, enter };
  const override = (node: NodeData): number | null => patience(settings, node, state);
  const after = settings.silence[state] || '30m';
  return { ...place, enter, timeout: { after, event: 'fail', override } };
}

function enter(step: NodeStep): void {
  if (step.data.operation?.endsManageable) step.setTarget('manageable');
  proceed(step);
}

const DELETABLE: readonly NodeState[] = ['enroll', 'verifying', 'manageable', 'available', 'adopt failed'];

function onDelete(step: NodeStep): void {
  const { maintenance, instance_uuid, operation, lastOperation } = step.data;
  refuseIfProtected(step);
  if (operation && isInBmcStep(operation)) refuseMidStep(step);
  if (!maintenance) {
    if (instance_uuid !== null)
      step.refuse(`Node ${step.id} is associated with instance ${instance_uuid}.`, 409);
    const gaveUpInspecting = step.state === 'inspect failed' && lastOperation?.result === 'cancelled';
    if (!DELETABLE.includes(step.state) && !gaveUpInspecting) {
      const states = DELETABLE.map((state) => `"${state}"`).join(', ');
      step.refuse(
        `Node ${step.id} is in "${step.state}". It can be deleted in ${states}, or in maintenance.`,
        409,
      );
    }
  }
  releaseSlot(step);
  releaseInstance(step);
}

function labels(node: NodeData): Record<string, string | null> {
  const { name, driver, resource_class, owner, lessee, shard, conductor_group, chassis_uuid, fault } = node;
  return {
    ...{ name, driver, resource_class, owner, lessee, shard, conductor_group, chassis_uuid, fault },
    parent_node: node.parent_node ?? null,
    maintenance: String(node.maintenance),
    retired: String(node.retired),
    associated: String(node.instance_uuid !== null),
    ...serverLabels(node),
    sync_share: isFake(node) ? null : String(node.syncShare),
  };
}
