import { bootSourceOf } from '../boot/source.js';
import { hasFakeDeploy, isFake, option } from '../drivers/options.js';
import { agentFaults, usesAgent } from '../drivers/validate.js';
import type { Site } from '../site.js';
import { bmcTasks, checksFor, interfaceHint, isBmcStep } from './bmc-steps.js';
import type { NodeData, NodeStep } from './data.js';
import { nameOf } from './describe.js';
import { holdsTenantData, TURNED_OFF } from './erasing.js';
import { isOnFastTrack, obtainAgent, releaseAgent } from './fast-track.js';
import { allOrNothing, localTask } from './local-steps.js';
import type { NamedStep, Operation, OperationKind, Task } from './operation.js';
import {
  attach,
  bootAgent,
  bootInstance,
  bootOnce,
  POWER_OFF,
  POWER_ON,
  reject,
  SHUT_DOWN,
  secureBoot,
} from './sequences.js';

// What each verb sets out to do. The part that depends on an agent's steps is added once it has named them.

export type Plan = Pick<
  Operation,
  'kind' | 'tasks' | 'steps' | 'endsManageable' | 'skipped' | 'rescuePassword' | 'freshAgent' | 'keepsAgent'
>;

/** The agent boots at this priority. The BMC's steps may come before it. */
const AGENT_BOOT_PRIORITY = 100;

export function planDeploy(node: NodeData, steps: readonly NamedStep[], site: Site): Plan {
  const chosen = steps.filter(({ priority }) => priority !== 0).sort(byPriority);
  const { first, whenOn } = checksFor(node, 'deploy', chosen);
  const early = chosen.filter(
    (step) => isBmcStep(node, step) && (!usesAgent(node) || comesBeforeAgent(step)),
  );
  const raidComesEarly = early.some((step) => step.interface === 'raid');
  const before = [
    ...first,
    ...(raidComesEarly ? [POWER_ON, ...whenOn] : []),
    ...early.flatMap((step) => bmcTasks(node, 'deploy', step)),
  ];
  if (!usesAgent(node))
    return { kind: 'deploy', steps, tasks: allOrNothing([...before, ...tasksWithoutAgent(node, chosen)]) };
  const { tasks, freshAgent } = obtainAgent(node, chosen, site);
  return {
    kind: 'deploy',
    steps,
    freshAgent,
    tasks: allOrNothing([...before, ...tasks, ...(raidComesEarly ? [] : whenOn), { do: 'get_steps' }]),
  };
}

export const comesBeforeAgent = ({ priority = 0 }: NamedStep): boolean => priority >= AGENT_BOOT_PRIORITY;

function tasksWithoutAgent(node: NodeData, steps: readonly NamedStep[]): readonly Task[] {
  if (node.deploy_interface === 'ramdisk') return bootInstance(node);
  if (node.deploy_interface === 'installer')
    return [
      ...attach(node, 'boot_iso', true),
      ...bootOnce(node),
      { do: 'await_installer' },
      ...bootInstance(node),
    ];
  return steps.flatMap((step) => localTask(node, step) ?? []);
}

export function byPriority(one: { priority?: number }, other: { priority?: number }): number {
  return (other.priority ?? 0) - (one.priority ?? 0);
}

export function planUndeploy(node: NodeData): Plan {
  const detach = node.dataImages?.map((device): Task => ({ do: 'detach_image', device })) ?? [];
  return {
    kind: 'undeploy',
    tasks: hasFakeDeploy(node) ? [] : [...SHUT_DOWN, ...detach, ...secureBoot(node, false)],
  };
}

export function planInspect(node: NodeData, site: Site): Plan {
  if (node.inspect_interface !== 'agent')
    return { kind: 'inspect', tasks: isFake(node) ? [] : [{ do: 'inspect' }] };
  const boot = bootAgent(node, site.settings.boot).filter((task) => task.do !== 'await_agent');
  const keepsAgent = isOnFastTrack(node, site);
  // The agent posts its inventory before it first calls back.
  const waits: Task[] = [{ do: 'await_inventory' }, ...(keepsAgent ? [{ do: 'await_agent' } as const] : [])];
  return { kind: 'inspect', tasks: [...boot, ...waits, { do: 'read_state' }, ...releaseAgent(keepsAgent)] };
}

const NO_AGENT = 'neither deploy_kernel nor deploy_iso is set, so there is no agent to erase the disks';
const KEEP_DATA = 'To hand the server on with its data, set automated_clean to false';

export const isCleaningOff = (node: NodeData, { settings }: Site): boolean =>
  !(node.automated_clean ?? settings.automatedClean);

function lacksAgent(node: NodeData, { settings }: Site): boolean {
  // No fake node would ever boot the service's agent.
  return (
    !hasFakeDeploy(node) && bootSourceOf(node, 'deploy_iso', isFake(node) ? {} : settings.boot) === undefined
  );
}

/** Why a tenant's data could not be erased, with the ways out. Undefined if it can be, or need not be. */
export function eraseObstacle(node: NodeData, site: Site): string | undefined {
  if (isFake(node) || isCleaningOff(node, site)) return undefined;
  const faults = lacksAgent(node, site) ? [NO_AGENT] : agentFaults(node, 'deploy_iso', site);
  return faults.length > 0 ? `${faults.join('; ')}. ${KEEP_DATA}` : undefined;
}

export function planAutomatedClean(step: NodeStep, site: Site): Plan {
  const { data: node } = step;
  const plan = { kind: 'clean', endsManageable: node.retired, tasks: [] } as const;
  if (isCleaningOff(node, site)) return { ...plan, ...skipCleaning(step, TURNED_OFF) };
  if (hasFakeDeploy(node)) return plan;
  if (lacksAgent(node, site))
    return node.automated_clean
      ? { ...plan, tasks: [reject(`automated_clean is on, but ${NO_AGENT}`)] }
      : { ...plan, ...skipCleaning(step, NO_AGENT) };
  const faults = agentFaults(node, 'deploy_iso', site);
  if (faults.length > 0) return { ...plan, tasks: [reject(faults.join('; '))] };
  const agent = obtainAgent(node, [], site);
  return { ...plan, ...agent, tasks: [...agent.tasks, { do: 'get_steps' }] };
}

/** The change to a plan that skips the erase, or that fails it if one is owed. */
export function skipCleaning(step: NodeStep, reason: string): Partial<Pick<Plan, 'skipped' | 'tasks'>> {
  if (step.data.eraseOwed)
    return { tasks: [reject(`The last erase failed, so this one cannot be skipped, yet ${reason}`)] };
  if (reason === TURNED_OFF || !holdsTenantData(step)) return { skipped: reason };
  return { tasks: [reject(`The disks hold the last tenant's data, yet ${reason}. ${KEEP_DATA}`)] };
}

/** Manual cleaning and servicing: the given steps, in the given order. */
export function planSteps(
  node: NodeData,
  kind: 'clean' | 'service',
  steps: readonly NamedStep[],
  withoutAgent: boolean,
  site: Site,
): Plan {
  const plan = { kind, steps, endsManageable: kind === 'clean' };
  const obstacle = hasFakeDeploy(node)
    ? 'this node does not support it'
    : withoutAgent
      ? 'it needs the agent, and disable_ramdisk is set'
      : agentFaults(node, 'deploy_iso', site).map((fault) => `it needs the agent, and ${fault}`)[0];
  const { first, whenOn } = checksFor(node, kind, steps);
  const ownTasks = (step: NamedStep): Task[] | Task | undefined =>
    isBmcStep(node, step) ? bmcTasks(node, kind, step) : localTask(node, step);
  // A server in service restarts into its own system. One in cleaning must not boot what a tenant has left.
  const needsNoAgent = kind === 'service' && first.length > 0 && steps.every(ownTasks);
  if (obstacle === undefined && !needsNoAgent) {
    const agent =
      kind === 'clean' ? obtainAgent(node, steps, site) : { tasks: bootAgent(node, site.settings.boot) };
    return {
      ...plan,
      ...agent,
      tasks: allOrNothing([...first, ...agent.tasks, ...whenOn, { do: 'get_steps' }]),
    };
  }
  const tasks = steps.flatMap(
    (step) =>
      ownTasks(step) ??
      reject(`Cannot run the ${kind} step ${nameOf(step)}: ${obstacle}${interfaceHint(node, step)}`),
  );
  const powerOn = whenOn.length > 0 ? [POWER_ON, ...whenOn] : [];
  const ending = kind === 'clean' && first.length > 0 && !node.disable_power_off ? [POWER_OFF] : [];
  return { ...plan, tasks: allOrNothing([...first, ...powerOn, ...tasks, ...ending]) };
}

export function planRescue(node: NodeData, rescuePassword: string, { settings }: Site): Plan {
  if (node.rescue_interface === 'fake') return { kind: 'rescue', tasks: [] };
  return {
    kind: 'rescue',
    rescuePassword,
    tasks: [...bootAgent(node, settings.boot, 'rescue_iso'), { do: 'finalize_rescue' }],
  };
}

export function planUnrescue(node: NodeData): Plan {
  return { kind: 'unrescue', tasks: node.rescue_interface === 'fake' ? [] : bootInstance(node) };
}

const CAN_WAIT: readonly OperationKind[] = ['deploy', 'clean', 'inspect', 'rescue', 'service'];

/** The delay, the wait and the failure that a fake node's `driver_info` asks for. */
export function rehearsal(node: NodeData, kind: OperationKind): Task[] {
  if (!isFake(node)) return [];
  const tasks: Task[] = [];
  const seconds = option(node, 'fake_delay');
  if (seconds) tasks.push({ do: 'pause', seconds });
  if (CAN_WAIT.includes(kind) && option(node, 'fake_wait')?.includes(kind)) tasks.push({ do: 'await_agent' });
  if (option(node, 'fake_fail')?.includes(kind))
    tasks.push({ do: 'fail', error: 'driver_info.fake_fail asks for this failure' });
  return tasks;
}
