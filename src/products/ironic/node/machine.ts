import {
  buildMachine,
  done,
  type EventDefinitions,
  type HookFunction,
  type Machine,
  type MachineDefinition,
  type StateDefinition,
} from '../../../index.js';
import { releaseInstance } from '../api/nodes/allocation.js';
import { editCommands, editEvents } from '../api/nodes/edits.js';
import { sealSteps } from '../api/sealing.js';
import { isFake } from '../drivers/options.js';
import { observationPayload, observePower, shareOf } from '../fleet/drift.js';
import { queueingCommands, releaseSlot } from '../fleet/queueing.js';
import { ticketPayload } from '../fleet/slots.js';
import { heartbeat, heartbeatPayload, lookup, lookupPayload } from './callbacks.js';
import { hookCommands, operatorCommands, VERB_EVENTS } from './commands.js';
import { NODE_MACHINE, type NodeData, type NodeStep, nodeData } from './data.js';
import { failPayload } from './outcomes.js';
import * as payloads from './payloads.js';
import { presentNode } from './present.js';
import { ASK_AGAIN, proceed, WORK } from './proceed.js';
import { reportPayload, runningPayload } from './report.js';
import { requestCommands } from './requests.js';
import { isStable, NODE_STATES, type NodeState, phaseOf, TARGETS, type WaitState } from './states.js';
import { transitions } from './table.js';
import { patience } from './timeouts.js';
import { type NodeContext, refuseIfProtected } from './verbs.js';

const VERB_SEALING = { secrets: payloads.VERB_SECRETS, sealNested: sealSteps };

const EVENTS: EventDefinitions = {
  ...Object.fromEntries(VERB_EVENTS.map((verb) => [verb, { data: payloads.verbOptions, ...VERB_SEALING }])),
  done: { internal: true },
  fail: { internal: true, data: failPayload },
  wait: { internal: true },
  resume: { internal: true },
  hold: { internal: true },

  provision: { data: payloads.provisionPayload, ...VERB_SEALING },
  cancel: {},
  set_maintenance: { data: payloads.maintenancePayload },
  power: { data: payloads.powerPayload },
  set_boot_device: { data: payloads.bootDevicePayload },
  set_boot_mode: { data: payloads.bootModePayload },
  set_secure_boot: { data: payloads.secureBootPayload },
  set_indicator: { data: payloads.indicatorPayload },
  inject_nmi: {},

  step: { internal: true, data: reportPayload },
  step_running: { internal: true, data: runningPayload },
  step_failed: { internal: true },
  agent_changed: { internal: true },
  lookup: { internal: true, data: lookupPayload, secrets: ['token'] },
  heartbeat: { internal: true, data: heartbeatPayload },
  power_sync: { internal: true, data: observationPayload },
  slot_granted: { internal: true, data: ticketPayload },
  slot_deferred: { internal: true, data: ticketPayload },
  slot_wanted: { internal: true },
  ...editEvents,
};

/** Ironic's provisioning machine. `work` does the current task of a node's operation. */
export function nodeMachine(context: NodeContext, work: HookFunction<NodeData>): Machine {
  const { settings, addresses } = context;
  const definition = {
    name: NODE_MACHINE,
    description: "A bare-metal server's life, in Ironic's provisioning states",
    data: nodeData,
    initial: 'enroll',
    states: Object.fromEntries(NODE_STATES.map((state) => [state, defineState(state, context)])),
    events: EVENTS,
    transitions: transitions(context),
    commands: {
      ...operatorCommands,
      ...requestCommands(addresses),
      ...hookCommands,
      ...queueingCommands,
      ...editCommands,
      lookup,
      heartbeat: (step: NodeStep<never>) => heartbeat(step, settings),
      power_sync: (step: NodeStep<never>) => observePower(step, settings),
    },
    hooks: {
      // The hook counts its own attempts, since each node may set the number.
      [WORK]: {
        run: work,
        timeout: '4m',
        retry: { attempts: 100, maxDelay: '15s' },
        onFailure: 'step_failed',
      },
      [ASK_AGAIN]: () => done('slot_wanted'),
    },
    // An imported node does not say which clean step failed, so its disks may hold a tenant's data.
    onCreate: (step: NodeStep) =>
      step.update({ syncShare: shareOf(step.id), eraseOwed: step.state === 'clean failed' }),
    onDelete,
    managedBy: '/v1/nodes',
    labels,
    unique: ({ name, instance_uuid }: NodeData) => ({ name, instance_uuid }),
    present: presentNode,
  };
  // The actions are typed by the node's data and by their own payloads, which the schemas above guarantee.
  return buildMachine(definition as unknown as MachineDefinition);
}

function defineState(state: NodeState, { settings }: NodeContext): StateDefinition<NodeData> {
  const place = isStable(state) ? { stable: true } : { target: TARGETS[state as keyof typeof TARGETS] };
  if (phaseOf(state) !== 'wait') return { ...place, enter };
  const override = (node: NodeData): number | null => patience(settings, node, state as WaitState);
  const after = settings.silence[state as WaitState] || '30m';
  return { ...place, enter, timeout: { after, event: 'fail', override } };
}

function enter(step: NodeStep): void {
  if (step.data.operation?.endsManageable) step.setTarget('manageable');
  proceed(step);
}

const DELETABLE: readonly string[] = ['enroll', 'verifying', 'manageable', 'available', 'adopt failed'];

function onDelete(step: NodeStep): void {
  const { maintenance, instance_uuid, lastOperation } = step.data;
  refuseIfProtected(step);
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
    maintenance: String(node.maintenance),
    retired: String(node.retired),
    associated: String(node.instance_uuid !== null),
    sync_share: isFake(node) ? null : String(node.syncShare),
  };
}
