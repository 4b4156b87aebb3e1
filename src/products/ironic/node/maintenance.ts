import type { NodeStep } from './data.js';

/** The faults that put a node into maintenance by themselves. */
export type Fault = 'power failure' | 'clean failure' | 'service failure';

/** The operator's switch. No wait times out in maintenance, and each starts afresh afterwards. */
export function setMaintenance(step: NodeStep, maintenance: boolean, reason: string | null = null): void {
  step.update({
    maintenance,
    maintenance_reason: maintenance ? reason : null,
    // Maintenance that the operator has set is theirs to end, so a power fault stops clearing it.
    fault: maintenance && step.data.fault !== 'power failure' ? step.data.fault : null,
    syncFailures: 0,
  });
  if (maintenance || step.deadline === null) step.renewTimeout();
}

export function raiseFault(step: NodeStep, fault: Fault, reason: string): void {
  if (step.data.maintenance && step.data.fault === null) return;
  step.update({ maintenance: true, maintenance_reason: reason, fault });
}

export function clearFault(step: NodeStep, fault: Fault): void {
  if (step.data.fault !== fault) return;
  step.update({ maintenance: false, maintenance_reason: null, fault: null });
  step.note(`The ${fault} has cleared, and maintenance is over`);
}
