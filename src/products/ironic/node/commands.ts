import type { z } from 'zod';
import type { NodeStep } from './data.js';
import { describe } from './describe.js';
import { updateAgent, updateOperation } from './effects.js';
import { type TableEvent, VERB_EVENTS } from './event-names.js';
import { recordFirmware } from './hardware.js';
import { setMaintenance } from './maintenance.js';
import type { BmcRequest, Operation, Task } from './operation.js';
import type { maintenancePayload, provisionPayload } from './payloads.js';
import { applyBrake, finishTask, isUninterruptible, proceed, raiseCancel } from './proceed.js';
import type { progressPayload, Report, runningPayload } from './report.js';
import { dropRequests, failRequest } from './requests.js';
import { phaseOf } from './states.js';
import { hasRow } from './table.js';

const EVENT_OF_TARGET = new Map<string, TableEvent>([
  ...VERB_EVENTS.filter((event) => event !== 'delete').map((event) => [event, event] as const),
  ['active', 'deploy'],
  ['deleted', 'delete'],
  ['undeploy', 'delete'],
]);

/** What operators send, besides the table's events and the requests for the BMC. */
export const operatorCommands = {
  /** Takes Ironic's verbs, and refuses with its statuses. */
  provision(step: NodeStep<z.output<typeof provisionPayload>>): void {
    const { target, ...options } = step.payload;
    const event = EVENT_OF_TARGET.get(target);
    const isBusy = phaseOf(step.state) === 'busy';
    step.quiet();
    if (event === 'abort' && step.data.operation) cancelOperation(step, step.data.operation);
    else if (event !== undefined && !isBusy && hasRow(step.state, event)) step.raise(event, options);
    else {
      const refusal = `The action ${JSON.stringify(target)} can not be performed on node "${step.id}" while it is in state "${step.state}".`;
      // Ironic's clients repeat a request that gets 409, and scripts count on that between two verbs.
      step.refuse(refusal, isBusy && event !== undefined ? 409 : 400);
    }
  },

  cancel(step: NodeStep): void {
    const { operation, requests } = step.data;
    if (operation) cancelOperation(step, operation);
    else if (requests.length > 0) cancelRequests(step, () => true);
    else step.refuse(`Node ${step.id} has nothing in progress to cancel.`, 400);
  },

  set_maintenance(step: NodeStep<z.output<typeof maintenancePayload>>): void {
    const { maintenance, reason } = step.payload;
    setMaintenance(step, maintenance, reason ?? null);
    step.note(maintenance ? `Maintenance began${reason ? `: ${reason}` : ''}` : 'Maintenance ended');
    applyBrake(step);
  },
};

function cancelOperation(step: NodeStep, operation: Operation): void {
  const [task] = operation.tasks;
  updateOperation(step, { cancelledBy: operation.cancelledBy ?? step.event.by ?? 'unknown' });
  if (task && isUninterruptible(operation)) {
    step.note(`The abort will take effect after the step ${describe(task)}, which must not be interrupted`);
    return;
  }
  step.quiet();
  // What an earlier failure left running still has to be stopped.
  cancelRequests(step, ({ tidying }) => !tidying);
  raiseCancel(step);
}

function cancelRequests(step: NodeStep, matches: (request: BmcRequest) => boolean): void {
  for (const { name } of step.data.requests.filter(matches)) step.note(`Cancelled: ${name}`);
  dropRequests(step, matches, `It was cancelled by ${step.event.by}`);
}

const MAX_MISMATCHES = 3;

/** What the hook sends. */
export const hookCommands = {
  step(step: NodeStep<Report>): void {
    finishTask(step, step.payload);
    proceed(step);
  },

  step_running(step: NodeStep<z.output<typeof runningPayload>>): void {
    const [task, ...later] = step.data.operation?.tasks ?? [];
    if (task?.do !== 'agent_step') return;
    updateOperation(step, { tasks: [{ ...task, polledAt: step.payload.beats }, ...later] });
    step.quiet();
    if (task.polledAt === undefined) step.note(`Started: ${describe(task)}`);
    if (step.payload.note) step.note(step.payload.note);
    proceed(step);
  },

  step_progress(step: NodeStep<z.output<typeof progressPayload>>): void {
    const [task] = step.data.operation?.tasks ?? [];
    step.quiet();
    if (task && step.data.operation?.progress === undefined) step.note(`Started: ${describe(task)}`);
    const { progress, firmware } = step.payload;
    if (firmware) recordFirmware(step, firmware);
    updateOperation(step, { progress });
  },

  /** The agent is not the version that listed the steps, as after a reboot into a newer ISO. */
  agent_changed(step: NodeStep): void {
    const { operation, agent } = step.data;
    const [task, ...later] = operation?.tasks ?? [];
    if (!operation || task?.do !== 'agent_step') return;
    const mismatches = (operation.mismatches ?? 0) + 1;
    const startsOver = operation.kind === 'clean' && !operation.steps;
    const again: Task[] = startsOver
      ? [{ do: 'get_steps' }]
      : [{ do: 'get_steps', refresh: true }, { ...task, polledAt: undefined }, ...later];
    const giveUp: Task = { do: 'fail', error: `The agent reported a version mismatch ${mismatches} times` };
    updateOperation(step, {
      mismatches,
      inStep: false,
      tasks: mismatches < MAX_MISMATCHES ? again : [giveUp],
    });
    updateAgent(step, { stepsRun: (agent?.stepsRun ?? 0) + 1 });
    step.note(`The agent's version has changed, so ${startsOver ? 'cleaning' : describe(task)} starts over`);
    proceed(step);
  },

  step_failed(step: NodeStep): void {
    const [request] = step.data.requests;
    step.quiet();
    if (request) failRequest(step, request, step.event.error ?? 'no reason was given');
    else step.raise('fail');
  },
};
