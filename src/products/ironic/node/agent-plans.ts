import { wantedBootMode } from '../drivers/options.js';
import { bmcTasks, interfaceHint, isBmcStep } from './bmc-steps.js';
import type { NodeData } from './data.js';
import { nameOf } from './describe.js';
import { releaseAgent } from './fast-track.js';
import { hasSoftwareRaid } from './hardware.js';
import { allOrNothing, localTask } from './local-steps.js';
import type { NamedStep, Operation, StepKind, Task } from './operation.js';
import { byPriority, comesBeforeAgent } from './plans.js';
import { bootInstance, rebootAgent, reject } from './sequences.js';

/** The agent runs from priority 100 down to 40, so only steps between them can use it. */
const AGENT_PRIORITIES = { lowest: 41, highest: 99 };
export const WRITE_IMAGE = { interface: 'deploy', step: 'write_image', priority: 80, abortable: true };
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
  operation: Operation,
  offered: readonly NamedStep[],
): readonly Task[] {
  const { kind, steps, keepsAgent } = operation;
  if (kind === 'deploy') return allOrNothing(deployTasks(node, operation, offered));
  const chosen = steps ?? offered.filter(({ priority }) => priority).sort(byPriority);
  const ending: readonly Task[] =
    kind === 'service' ? [{ do: 'stop_agent' }, ...bootInstance(node)] : releaseAgent(keepsAgent);
  return allOrNothing([...chosen.flatMap((step) => tasksFor(node, operation, step, offered)), ...ending]);
}

/** Brings an agent back. One that was taken over on fast track has no ISO attached. */
export function agentAgain(node: NodeData, { freshAgent }: Operation): Task[] {
  return [...(freshAgent ?? rebootAgent(node))];
}

function tasksFor(
  node: NodeData,
  operation: Operation,
  asked: NamedStep,
  offered: readonly NamedStep[],
): Task[] {
  const kind = operation.kind as StepKind;
  if (isBmcStep(node, asked) && operation.steps?.includes(asked)) return bmcTasks(node, kind, asked);
  const known = offered.find((step) => nameOf(step) === nameOf(asked));
  if (!known) {
    const choices = offered.map(nameOf).join(', ') || 'none';
    const unknown = `The agent has no ${kind} step ${nameOf(asked)}. It has ${choices}${interfaceHint(node, asked)}`;
    return [localTask(node, asked) ?? reject(unknown)];
  }
  if (nameOf(asked) === 'raid.create_configuration' && !node.target_raid_config.logical_disks)
    return [
      reject(
        'The step raid.create_configuration has no logical disk to create. Set them with PUT …/states/raid',
      ),
    ];
  const step = { ...known, ...asked };
  return [{ do: 'agent_step', step }, ...(step.reboot_requested ? agentAgain(node, operation) : [])];
}

/** In BIOS mode a whole-disk image boots by itself, unless it lies within a software array. */
function needsBootLoader(node: NodeData, steps: readonly NamedStep[]): boolean {
  const makesArray = steps.some((step) => step.interface === 'raid' && !isBmcStep(node, step));
  return (wantedBootMode(node) ?? node.boot_mode) !== 'bios' || makesArray || hasSoftwareRaid(node);
}

function deployTasks(node: NodeData, operation: Operation, agentSteps: readonly NamedStep[]): Task[] {
  const asked = operation.steps ?? [];
  const writesImage = node.deploy_interface === 'direct';
  const offered = [
    ...(writesImage ? [WRITE_IMAGE] : []),
    ...agentSteps.filter((step) => !isWriteImage(step)),
  ];
  const askedNames = new Set(asked.map(nameOf));
  const steps = [...offered.filter((step) => !askedNames.has(nameOf(step))), ...asked].filter(
    (step) => step.priority && !(isBmcStep(node, step) && comesBeforeAgent(step)),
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
    tasks: tasksFor(node, operation, step, offered),
  }));
  if (writesImage && needsBootLoader(node, steps))
    stages.push({ priority: BOOT_LOADER_PRIORITY, tasks: [{ do: 'install_bootloader' }] });
  return [
    ...stages.sort(byPriority).flatMap(({ tasks }) => tasks),
    { do: 'stop_agent' },
    ...bootInstance(node),
  ];
}
