import { hasFakeDeploy, isFake } from '../drivers/options.js';
import { type CheckedKind, faultOf, usesAgent } from '../drivers/validate.js';
import type { Site } from '../site.js';
import { fitsAgent, WRITE_IMAGE } from './agent-plans.js';
import { interfaceHint, isBmcStep } from './bmc-steps.js';
import type { NodeStep } from './data.js';
import { nameOf } from './describe.js';
import { updateOperation } from './effects.js';
import { holdsTenantData } from './erasing.js';
import { clearFault } from './maintenance.js';
import type { NamedStep, Task } from './operation.js';
import { abort, begin, timeOf } from './outcomes.js';
import type { VerbOptions } from './payloads.js';
import {
  comesBeforeAgent,
  eraseObstacle,
  planAutomatedClean,
  planDeploy,
  planInspect,
  planRescue,
  planSteps,
  planUndeploy,
  planUnrescue,
} from './plans.js';
import { refuseMidStep } from './proceed.js';
import { addRequest } from './requests.js';
import { bootInstance, reject } from './sequences.js';

type VerbStep = NodeStep<VerbOptions>;
type Verb = (step: VerbStep, context: Site) => void;

// The checks and the plan of each provision verb. They are the table's actions, so no API can go round them.

export const verify: Verb = (step, context) => {
  // Ironic accepts the verb and reports bad settings as a failed verification.
  const fault = faultOf(step.data, ['power'], context);
  begin(step, { kind: 'verify', tasks: fault ? [reject(fault)] : reading(step) }, context.settings);
};

export const inspect: Verb = (step, context) => {
  requireValid(step, context, 'be inspected', ['power', 'inspect']);
  step.update({ inspection_started_at: timeOf(step), inspection_finished_at: null });
  begin(step, planInspect(step.data, context), context.settings);
};

/** Only reads: the server is running someone's work. */
export const adopt: Verb = (step, context) => {
  requireValid(step, context, 'be adopted', ['power']);
  step.update({ holdsData: true });
  begin(step, { kind: 'adopt', tasks: reading(step) }, context.settings);
};

export const provide: Verb = (step, context) => {
  if (step.data.retired) step.refuse(`Node ${step.id} cannot be made available, because it is retired.`, 400);
  begin(step, planAutomatedClean(step, context), context.settings);
};

export const clean: Verb = (step, context) => {
  refuseInMaintenance(step, 'be cleaned');
  runSteps(step, context, 'clean', step.payload.clean_steps);
};

export const service: Verb = (step, context) => {
  refuseInMaintenance(step, 'be serviced');
  runSteps(step, context, 'service', step.payload.service_steps);
};

export const deploy: Verb = (step, context) => {
  if (step.event.name === 'rebuild') refuseIfProtected(step);
  refuseInMaintenance(step, 'be deployed');
  if (step.data.eraseOwed)
    step.refuse(
      `Node ${step.id} cannot be deployed until it has been cleaned: its last cleaning failed.`,
      400,
    );
  if (step.state === 'available' && holdsTenantData(step))
    step.refuse(
      `Node ${step.id} cannot be deployed until it has been cleaned: its disks hold the last tenant's data. Send manage and then provide.`,
      400,
    );
  if (step.payload.image) {
    const info = Object.entries({ ...step.data.instance_info, ...step.payload.image });
    step.update({
      instance_info: Object.fromEntries(
        info.filter(([key, value]) => value !== null || !Object.hasOwn(step.payload.image ?? {}, key)),
      ),
    });
  }
  requireValid(step, context, 'be deployed', ['power', 'deploy']);

  const { configdrive, deploy_steps: steps } = step.payload;
  if (configdrive) step.update({ instance_info: { ...step.data.instance_info, configdrive } });
  const fault = deployOptionsFault(step, steps ?? []);
  if (fault) step.refuse(`Node ${step.id} cannot be deployed: ${fault}.`, 400);
  begin(step, planDeploy(step.data, steps ?? [], context), context.settings);
};

function deployOptionsFault({ data }: NodeStep, steps: readonly NamedStep[]): string | undefined {
  const { deploy_interface: way, instance_info } = data;
  if (way === 'fake') return undefined;
  if (instance_info.configdrive && !usesAgent(data) && !isFake(data))
    return `with ${way}, a configdrive would need a second virtual media slot, and only the CD slot is used`;
  const enabled = steps.filter(({ priority }) => priority !== 0);
  const forAgent = enabled.find((step) => !isBmcStep(data, step));
  if (!usesAgent(data))
    return (
      forAgent && `${way} has no agent to run the step ${nameOf(forAgent)}${interfaceHint(data, forAgent)}`
    );
  const late = enabled.find(
    (step) =>
      step.interface === 'raid' && isBmcStep(data, step) && (step.priority ?? 0) <= WRITE_IMAGE.priority,
  );
  if (late)
    return `the step ${nameOf(late)} needs a priority above ${WRITE_IMAGE.priority}, when the image is written`;
  const misfit = enabled.find(
    (step) => !fitsAgent(step) && !(isBmcStep(data, step) && comesBeforeAgent(step)),
  );
  return (
    misfit && `the step ${nameOf(misfit)} needs a priority from 41 to 99, when the agent is running, or 0`
  );
}

export const undeploy: Verb = (step, context) => {
  refuseIfProtected(step);
  refuseMidStep(step);
  requireValid(step, context, 'be undeployed', ['power']);
  const obstacle = holdsTenantData(step) && eraseObstacle(step.data, context);
  if (obstacle)
    step.refuse(
      `Node ${step.id} is not undeployed, since its disks could not be erased afterwards: ${obstacle}.`,
      400,
    );
  begin(step, planUndeploy(step.data), context.settings);
};

export const rescue: Verb = (step, context) => {
  const password = step.payload.rescue_password ?? step.refuse('A rescue needs a rescue_password.', 400);
  refuseInMaintenance(step, 'be rescued');
  requireValid(step, context, 'be rescued', ['power', 'rescue']);
  begin(step, planRescue(step.data, password, context), context.settings);
};

export const unrescue: Verb = (step, context) => {
  refuseInMaintenance(step, 'leave rescue');
  requireValid(step, context, 'leave rescue', ['power']);
  begin(step, planUnrescue(step.data), context.settings);
};

export const unhold: Verb = (step) =>
  updateOperation(step, { tasks: step.data.operation?.tasks.slice(1) ?? [] });

export const abortNow: Verb = (step) => {
  refuseMidStep(step);
  abort(step);
};

/** `abort` in `service failed`. The node is called active again, so its own system has to come back. */
export const abandonService: Verb = (step) => {
  clearFault(step, 'service failure');
  step.update({ last_error: null });
  const { medium, power_state } = step.data;
  if (medium === 'deploy_iso' || (power_state === 'power off' && !hasFakeDeploy(step.data)))
    addRequest(step, { name: 'boot the deployed system again', tasks: bootInstance(step.data) });
};

function runSteps(
  step: VerbStep,
  context: Site,
  kind: 'clean' | 'service',
  steps: readonly NamedStep[] | null | undefined,
): void {
  if (!steps?.length) step.refuse(`The verb ${kind} needs ${kind}_steps.`, 400);
  requireValid(step, context, `run ${kind} steps`, ['power']);
  begin(
    step,
    planSteps(step.data, kind, steps, step.payload.disable_ramdisk ?? false, context),
    context.settings,
  );
}

function reading(step: NodeStep): Task[] {
  return isFake(step.data) ? [] : [{ do: 'read_state' }];
}

function requireValid(step: NodeStep, context: Site, what: string, kinds: CheckedKind[]): void {
  const fault = faultOf(step.data, kinds, context);
  if (fault) step.refuse(`Node ${step.id} cannot ${what}: ${fault}`, 400);
}

function refuseInMaintenance(step: NodeStep, what: string): void {
  if (step.data.maintenance)
    step.refuse(`Node ${step.id} cannot ${what}, because it is in maintenance mode.`, 400);
}

export function refuseIfProtected(step: NodeStep): void {
  if (step.data.protected)
    step.refuse(`Node ${step.id} is protected, so it cannot be undeployed, rebuilt or deleted.`, 403);
}
