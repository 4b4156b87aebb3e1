import { z } from 'zod';
import { isFake, option } from '../drivers/options.js';
import { askForSlot, releaseSlot } from '../fleet/queueing.js';
import type { ProvisioningSettings } from '../settings.js';
import { type NodeData, type NodeStep, takeId } from './data.js';
import { describe, OPERATION_NAMES } from './describe.js';
import { isHalfErased, setsOutToErase, TURNED_OFF } from './erasing.js';
import { clearFault, raiseFault } from './maintenance.js';
import type { AgentSession, Operation } from './operation.js';
import { type Plan, rehearsal } from './plans.js';
import { addRequest } from './requests.js';
import { keepingPower, SHUT_DOWN } from './sequences.js';

// How an operation begins, and the three ways it ends.

export const failPayload = z.object({ error: z.string().optional(), harmless: z.boolean().optional() });

export const timeOf = (step: NodeStep): string => new Date(step.now).toISOString();

export function begin(step: NodeStep, plan: Plan, { limits }: ProvisioningSettings): void {
  const { operation: earlier } = step.data;
  if (earlier) end(step, earlier, 'cancelled');
  const tasks = [
    ...(plan.skipped ? [] : rehearsal(step.data, plan.kind)),
    ...keepingPower(step.data, plan.tasks),
  ];
  const operation = { ...plan, tasks, id: takeId(step), requestedBy: step.event.by ?? 'unknown' };
  step.update({ operation, last_error: null, spentTokenHash: null });

  const isLimited = (plan.kind === 'deploy' || plan.kind === 'clean') && limits[plan.kind] > 0;
  if (isLimited && !plan.skipped) {
    askForSlot(step);
    step.note('Queued under the fleet limit');
  }
}

function end(step: NodeStep, { kind }: Operation, result: 'done' | 'failed' | 'cancelled'): void {
  releaseSlot(step);
  const agent = result === 'done' && step.data.agent?.isKept ? step.data.agent : null;
  step.update({ operation: null, agent, lastOperation: { kind, result } });
}

export function succeed(step: NodeStep): void {
  const { operation } = step.data;
  if (!operation) return;
  end(step, operation, 'done');
  // Even fake-hardware records it, since its driver can be changed for a real one.
  if (operation.kind === 'deploy') step.update({ holdsData: true });
  if (operation.kind === 'inspect')
    step.update({ inspection_started_at: null, inspection_finished_at: timeOf(step) });
  if (operation.kind === 'service') clearFault(step, 'service failure');
  if (operation.kind !== 'clean') return;

  const { skipped } = operation;
  step.update({ cleaning: { result: skipped ? 'skipped' : 'done', at: timeOf(step), reason: skipped } });
  if (skipped) step.note(`Cleaning was skipped and nothing was erased: ${skipped}`);
  else clearFault(step, 'clean failure');
  const isPretended = isFake(step.data) && setsOutToErase(operation);
  if (operation.erased || isPretended) step.update({ eraseOwed: false });
  // A spell as fake-hardware erases nothing on a real server that the node has had.
  if (isFake(step.data) ? isPretended && !step.data.server : operation.erased)
    step.update({ holdsData: false });
  if (skipped === TURNED_OFF) step.update({ holdsData: false });
}

/** For `fail`, whether a task, a timer or a cancel sent it. */
export function fail(step: NodeStep<z.output<typeof failPayload>>): void {
  const { operation } = step.data;
  if (!operation) return;
  const cause = step.payload.error ?? step.event.error;
  if (cause === undefined) {
    abort(step);
    return;
  }
  const { harmless = false } = step.payload;
  const error = `${OPERATION_NAMES[operation.kind]} failed${placeOf(operation)}: ${cause}`;
  const { agent } = step.data;
  giveUp(step, operation, 'failed', error);
  if (!harmless) collectLogs(step, agent);
  if (operation.kind === 'clean' || operation.kind === 'service') {
    // The agent may be halfway through a firmware update, so the server stays on until someone has looked.
    if (!harmless) raiseFault(step, `${operation.kind} failure`, error);
    if (!harmless && isHalfErased({ ...step.data, operation })) step.update({ eraseOwed: true });
    if (!harmless) return;
  }
  // A BMC that has stopped answering may still be writing.
  if (operation.tasks[0]?.do !== 'bmc_step') tidyUp(step, operation);
}

export function abort(step: NodeStep): void {
  const { operation } = step.data;
  if (!operation) return;
  const by = operation.cancelledBy ?? step.event.by;
  giveUp(
    step,
    operation,
    'cancelled',
    `${OPERATION_NAMES[operation.kind]} was aborted by ${by}${placeOf(operation, 'before finishing')}`,
  );
  if (isHalfErased({ ...step.data, operation })) step.update({ eraseOwed: true });
  tidyUp(step, operation);
}

function placeOf({ tasks: [task], slot }: Operation, where = 'at'): string {
  if (slot === 'queued' || slot === 'deferred') return ' while it was queued';
  return task && task.do !== 'fail' ? ` ${where} the step "${describe(task)}"` : '';
}

function giveUp(step: NodeStep, operation: Operation, result: 'failed' | 'cancelled', error: string): void {
  end(step, operation, result);
  step.update({ last_error: error });
  step.noteError(error);
  if (operation.endsManageable) step.setTarget('manageable');
  if (operation.kind === 'inspect') step.update({ inspection_started_at: null });
  if (operation.kind === 'clean')
    step.update({ cleaning: { result: 'failed', at: timeOf(step), reason: error } });
}

/** It goes ahead of the power-off, which would lose them. */
function collectLogs(step: NodeStep, session: AgentSession | null): void {
  if (!session?.url || isFake(step.data)) return;
  const { url, token, certificate } = session;
  addRequest(step, {
    name: "collect the agent's logs",
    tasks: [{ do: 'collect_logs', agent: { url, token, certificate } }],
    tidying: true,
  });
}

/** An installer or agent that is left running would go on writing to disks after its operation has ended. */
function tidyUp(step: NodeStep, operation: Operation): void {
  if (!operation.touched || !powersOffAfter(operation, step.data)) return;
  addRequest(step, { name: 'power off and eject the ISO afterwards', tasks: SHUT_DOWN, tidying: true });
}

function powersOffAfter({ kind }: Operation, node: NodeData): boolean {
  if (kind === 'deploy') return option(node, 'power_off_after_deploy_failure') ?? true;
  return kind === 'clean' || kind === 'rescue' || kind === 'inspect';
}
