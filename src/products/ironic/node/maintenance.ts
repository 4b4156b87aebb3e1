import type { NodeData, NodeStep } from './data.js';
import type { Task } from './operation.js';

/** The faults that put a node into maintenance by themselves. */
export type Fault = 'power failure' | 'clean failure' | 'service failure';

/** The operator's switch. No wait times out in their maintenance, and each starts afresh afterwards. */
export function setMaintenance(step: NodeStep, maintenance: boolean, reason: string | null = null): void {
  step.update({
    maintenance,
    maintenance_reason: maintenance ? reason : null,
    // Maintenance that the operator has set is theirs to end, so a power fault stops clearing it.
    fault: maintenance && step.data.fault !== 'power failure' ? step.data.fault : null,
    byOperator: maintenance,
    syncFailures: 0,
  });
  if (maintenance || step.deadline === null) step.renewTimeout();
}

export function raiseFault(step: NodeStep, fault: Fault, reason: string): void {
  if (isOperatorsMaintenance(step.data)) return;
  step.update({ maintenance: true, maintenance_reason: reason, fault });
}

export function clearFault(step: NodeStep, fault: Fault): void {
  if (step.data.fault !== fault) return;
  step.update({ fault: null });
  if (step.data.byOperator) return;
  step.update({ maintenance: false, maintenance_reason: null });
  step.note(`The ${fault} has cleared, and maintenance is over`);
}

export function isOperatorsMaintenance({ maintenance, fault, byOperator }: NodeData): boolean {
  return maintenance && (fault === null || byOperator === true);
}

/** What changes nothing on the server, or only watches what it is doing. */
const UNBRAKED: readonly Task['do'][] = [
  'read_state',
  'inspect',
  'await_agent',
  'await_installer',
  'await_inventory',
  'check_steps',
  'hold',
  'fail',
];

/** True while an operator's maintenance keeps the operation's next task from starting. Requests go ahead, and are never braked. */
export function isBraked(node: NodeData): boolean {
  const task = node.operation?.tasks[0];
  if (!task || node.requests.length > 0 || !isOperatorsMaintenance(node) || UNBRAKED.includes(task.do))
    return false;
  if (task.do === 'bmc_step') return !node.operation?.inStep;
  return task.do !== 'agent_step' || task.polledAt === undefined;
}
