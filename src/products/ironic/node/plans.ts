import { hasFakeDeploy, isFake, option, urlOf } from '../drivers/options.js';
import { mediumFaults, usesAgent } from '../drivers/validate.js';
import type { NodeData } from './data.js';
import { nameOf } from './describe.js';
import { allOrNothing, localTask } from './local-steps.js';
import type { NamedStep, Operation, OperationKind, Task } from './operation.js';
import { attach, bootAgent, bootInstance, bootOnce, reject, SHUT_DOWN, secureBoot } from './sequences.js';

// What each verb sets out to do. The part that depends on an agent's steps is added once it has named them.

export type Plan = Pick<
  Operation,
  'kind' | 'tasks' | 'steps' | 'endsManageable' | 'skipped' | 'rescuePassword'
>;

export function planDeploy(node: NodeData, steps: readonly NamedStep[]): Plan {
  return { kind: 'deploy', steps, tasks: deployTasks(node, steps) };
}

function deployTasks(node: NodeData, steps: readonly NamedStep[]): readonly Task[] {
  if (usesAgent(node)) return [...bootAgent(node), { do: 'get_steps' }];
  if (node.deploy_interface === 'ramdisk') return bootInstance(node);
  if (node.deploy_interface === 'installer')
    return [...attach(node, 'boot_iso'), ...bootOnce(node), { do: 'await_installer' }, ...bootInstance(node)];
  const chosen = steps.filter(({ priority }) => priority !== 0).sort(byPriority);
  return allOrNothing(chosen.flatMap((step) => localTask(node, step) ?? []));
}

export function byPriority(one: { priority?: number }, other: { priority?: number }): number {
  return (other.priority ?? 0) - (one.priority ?? 0);
}

export function planUndeploy(node: NodeData): Plan {
  return { kind: 'undeploy', tasks: hasFakeDeploy(node) ? [] : [...SHUT_DOWN, ...secureBoot(node, false)] };
}

export function planAutomatedClean(node: NodeData, byDefault: boolean): Plan {
  const plan = { kind: 'clean', endsManageable: node.retired } as const;
  const lacksAgent = !hasFakeDeploy(node) && urlOf(node, 'deploy_iso') === undefined;
  const noAgent = 'driver_info.deploy_iso is not set, so there is no agent to erase the disks';
  if (node.automated_clean && lacksAgent)
    return { ...plan, tasks: [reject(`automated_clean is on, but ${noAgent}`)] };

  const isOff = !(node.automated_clean ?? byDefault);
  const skipped = isOff ? 'automated cleaning is turned off' : lacksAgent ? noAgent : undefined;
  if (skipped === undefined)
    return { ...plan, tasks: hasFakeDeploy(node) ? [] : [...bootAgent(node), { do: 'get_steps' }] };
  return { ...plan, tasks: [], ...skipCleaning(node, skipped) };
}

/** The change to a plan that skips cleaning, or that fails it if an erase is owed. */
export function skipCleaning(node: NodeData, reason: string): Partial<Pick<Plan, 'skipped' | 'tasks'>> {
  if (!node.eraseOwed) return { skipped: reason };
  return { tasks: [reject(`The last erase failed, so this one cannot be skipped, yet ${reason}`)] };
}

/** Manual cleaning and servicing: the given steps, in the given order. */
export function planSteps(
  node: NodeData,
  kind: 'clean' | 'service',
  steps: readonly NamedStep[],
  withoutAgent: boolean,
): Plan {
  const plan = { kind, steps, endsManageable: kind === 'clean' };
  const obstacle = hasFakeDeploy(node)
    ? 'this node does not support it'
    : withoutAgent
      ? 'it needs the agent, and disable_ramdisk is set'
      : mediumFaults(node, 'deploy_iso').map((fault) => `it needs the agent, and ${fault}`)[0];
  if (obstacle === undefined) return { ...plan, tasks: [...bootAgent(node), { do: 'get_steps' }] };
  const tasks = steps.map(
    (step) => localTask(node, step) ?? reject(`Cannot run the ${kind} step ${nameOf(step)}: ${obstacle}`),
  );
  return { ...plan, tasks: allOrNothing(tasks) };
}

export function planRescue(node: NodeData, rescuePassword: string): Plan {
  if (node.rescue_interface === 'fake') return { kind: 'rescue', tasks: [] };
  return {
    kind: 'rescue',
    rescuePassword,
    tasks: [...bootAgent(node, 'rescue_iso'), { do: 'finalize_rescue' }],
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
