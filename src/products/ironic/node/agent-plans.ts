import { wantedBootMode } from '../drivers/options.js';
import type { NodeData } from './data.js';
import { nameOf } from './describe.js';
import { allOrNothing, localTask } from './local-steps.js';
import type { NamedStep, Operation, Task } from './operation.js';
import { byPriority } from './plans.js';
import { bootInstance, rebootAgent, reject, SHUT_DOWN } from './sequences.js';

/** The agent runs from priority 100 down to 40, so only steps between them can use it. */
const AGENT_PRIORITIES = { lowest: 41, highest: 99 };
const WRITE_IMAGE: NamedStep = { interface: 'deploy', step: 'write_image', priority: 80, abortable: true };
const BOOT_LOADER_PRIORITY = 60;

export function isWriteImage(step: NamedStep): boolean {
  return nameOf(step) === nameOf(WRITE_IMAGE);
}

export function fitsAgent({ priority = 0 }: NamedStep): boolean {
  return priority >= AGENT_PRIORITIES.lowest && priority <= AGENT_PRIORITIES.highest;
}

/** The rest of an operation, given the steps that its agent offers. */
export function planAgentSteps(
  node: NodeData,
  { kind, steps }: Operation,
  offered: readonly NamedStep[],
): readonly Task[] {
  const toTasks = (step: NamedStep): Task[] => tasksFor(node, kind, step, offered);
  if (kind === 'deploy') return allOrNothing(deployTasks(node, steps ?? [], offered));
  const chosen = steps ?? offered.filter(({ priority }) => priority).sort(byPriority);
  const ending: readonly Task[] =
    kind === 'service' ? [{ do: 'stop_agent' }, ...bootInstance(node)] : SHUT_DOWN;
  return allOrNothing([...chosen.flatMap(toTasks), ...ending]);
}

function tasksFor(node: NodeData, kind: string, asked: NamedStep, offered: readonly NamedStep[]): Task[] {
  const known = offered.find((step) => nameOf(step) === nameOf(asked));
  if (!known) {
    const choices = offered.map(nameOf).join(', ') || 'none';
    return [
      localTask(node, asked) ?? reject(`The agent has no ${kind} step ${nameOf(asked)}. It has ${choices}`),
    ];
  }
  const step = { ...known, ...asked };
  return [{ do: 'agent_step', step }, ...(step.reboot_requested ? rebootAgent(node) : [])];
}

function deployTasks(node: NodeData, asked: readonly NamedStep[], agentSteps: readonly NamedStep[]): Task[] {
  const writesImage = node.deploy_interface === 'direct';
  const offered = [
    ...(writesImage ? [WRITE_IMAGE] : []),
    ...agentSteps.filter((step) => !isWriteImage(step)),
  ];
  const askedNames = new Set(asked.map(nameOf));
  const steps = [...offered.filter((step) => !askedNames.has(nameOf(step))), ...asked].filter(
    ({ priority }) => priority,
  );
  const misfit = steps.find((step) => !fitsAgent(step));
  if (misfit)
    return [
      reject(`The agent's step ${nameOf(misfit)} has the priority ${misfit.priority}, outside 41 to 99`),
    ];
  if (!writesImage && steps.length === 0)
    return [reject('The agent has no deploy step to run, so custom-agent would install nothing')];

  const stages = steps.map((step) => ({
    priority: step.priority,
    tasks: tasksFor(node, 'deploy', step, offered),
  }));
  // A whole-disk image boots by itself in BIOS mode.
  if (writesImage && (wantedBootMode(node) ?? node.boot_mode) !== 'bios')
    stages.push({ priority: BOOT_LOADER_PRIORITY, tasks: [{ do: 'install_bootloader' }] });
  return [
    ...stages.sort(byPriority).flatMap(({ tasks }) => tasks),
    { do: 'stop_agent' },
    ...bootInstance(node),
  ];
}
