import { isFake } from '../drivers/options.js';
import { AT_REST, type NodeData, type NodeFields, withLaterFields } from './data.js';
import { describe } from './describe.js';
import { isBraked } from './maintenance.js';
import type { NamedStep, StepKind } from './operation.js';
import { currentTask } from './proceed.js';

type ShownStep = Partial<NamedStep & { abort_after: boolean }>;

export interface PresentedNode extends NodeFields {
  target_power_state: 'power on' | 'power off' | 'soft power off' | null;
  deploy_step: ShownStep;
  clean_step: ShownStep;
  service_step: ShownStep;
  driver_internal_info: Record<string, unknown>;
}

const HIDDEN = new Set(['format', ...Object.keys(AT_REST)]);

/** Ironic's fields, stored and derived, without the machine's workings. Sealed values are still to be masked. */
export function presentNode(node: NodeData): PresentedNode {
  const fields: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(withLaterFields(node)))
    if (!HIDDEN.has(name)) fields[name] = value;
  return Object.assign(fields as NodeFields, {
    target_power_state: targetPowerState(node),
    deploy_step: stepOf(node, 'deploy'),
    clean_step: stepOf(node, 'clean'),
    service_step: stepOf(node, 'service'),
    driver_internal_info: internalInfo(node),
  });
}

function targetPowerState(node: NodeData): PresentedNode['target_power_state'] {
  const pending = [currentTask(node), ...node.requests.flatMap(({ tasks }) => tasks)];
  const last = pending.findLast((task) => task?.do === 'power');
  if (!last || isQueued(node) || isBraked(node)) return null;
  if (last.target === 'restart' || last.target === 'soft restart') return 'power on';
  return last.target === 'soft off' ? 'soft power off' : `power ${last.target}`;
}

function isQueued({ operation }: NodeData): boolean {
  return operation?.slot === 'queued' || operation?.slot === 'deferred';
}

function stepOf(node: NodeData, kind: StepKind): ShownStep {
  const { operation } = node;
  const task = operation?.tasks[0];
  if (operation?.kind !== kind || !task || isQueued(node)) return {};
  if (task.do !== 'agent_step' && task.do !== 'bmc_step') return { interface: 'deploy', step: task.do };
  return operation.cancelledBy === undefined ? task.step : { ...task.step, abort_after: true };
}

function currentStep(node: NodeData): string | undefined {
  const task = currentTask(node);
  if (isQueued(node)) return 'wait for a turn under the fleet limit';
  return task && `${isBraked(node) ? 'wait for maintenance to end, then ' : ''}${describe(task)}`;
}

function internalInfo(node: NodeData): Record<string, unknown> {
  const { operation, agent, cleaning } = node;
  const info = {
    operation: operation?.kind,
    requested_by: operation?.requestedBy,
    queued: isQueued(node) || undefined,
    current_step: currentStep(node),
    step_progress: operation?.progress,
    steps_left: operation?.tasks.length,
    cancel_requested_by: operation?.cancelledBy,
    agent_url: agent?.url,
    agent_version: agent?.version,
    agent_last_heartbeat: agent?.lastBeatAt && new Date(agent.lastBeatAt).toISOString(),
    last_cleaning: cleaning ?? undefined,
    erase_owed: (!isFake(node) && (node.holdsData || node.eraseOwed)) || undefined,
    server: node.server ?? undefined,
  };
  return Object.fromEntries(Object.entries(info).filter(([, value]) => value !== undefined));
}
