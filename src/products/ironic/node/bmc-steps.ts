import { z } from 'zod';
import { isSealed } from '../../../kit/index.js';
import { describeFaults, flag, text, wholeNumber } from '../api/values.js';
import { interfaceOf, usesRedfish } from '../drivers/catalogue.js';
import { raidConfig } from '../drivers/raid-config.js';
import type { HardwareGoal } from '../redfish/index.js';
import type { NodeData } from './data.js';
import { nameOf } from './describe.js';
import { erasesDisks } from './erasing.js';
import type { CheckStepsTask, NamedStep, StepKind, Task } from './operation.js';
import { reject } from './sequences.js';

// The steps that a BMC does: what each takes, and the tasks that it becomes.

const KINDS = ['bios', 'raid', 'firmware'] as const;
const MOST_SETTINGS = 1000;

const noArguments = z.strictObject({});

const biosArguments = z.strictObject({
  settings: z
    .array(
      z.strictObject({
        name: text.min(1).max(255),
        value: z.union(
          [z.string().max(4096), z.number(), z.boolean()],
          'must be text, a number, true or false',
        ),
      }),
      'must be a list of names and values',
    )
    .min(1)
    .max(MOST_SETTINGS)
    .refine(
      (all) => new Set(all.map(({ name }) => name.trim().toLowerCase())).size === all.length,
      'names a setting twice',
    ),
});

const firmwareArguments = z.strictObject({
  settings: z
    .array(
      z.strictObject({
        component: text
          .trim()
          .regex(/^(bios|bmc|nic:.{1,200})$/i, 'must be bios, bmc, or nic: and an adapter')
          .transform((name) => name.replace(/^\w+/, (kind) => kind.toLowerCase())),
        url: text
          .trim()
          .max(4096)
          .refine((url) => isSealed(url) || /^\w+:\/\/\S+$/.test(url), 'must be a URL'),
        version: text.trim().min(1).optional(),
        wait: wholeNumber(1).pipe(z.number().max(86_400)).optional(),
      }),
      'must be a list of components and URLs',
    )
    .min(1)
    .max(20),
});

const createArguments = z.strictObject({
  create_root_volume: flag.default(true),
  create_nonroot_volumes: flag.default(true),
  delete_existing: flag.default(false),
});

const applyArguments = createArguments.extend({ raid_config: raidConfig });

type Planned = readonly (HardwareGoal | { readonly of: 'pause'; readonly seconds: number })[];

/** Each throws a `ZodError`, or gives why it cannot be done. */
const STEPS = new Map<string, (args: unknown, node: NodeData) => Planned | string>([
  ['bios.apply_configuration', (args) => [{ of: 'bios', ...biosArguments.parse(args) }]],
  ['bios.factory_reset', (args) => [{ of: 'bios-defaults', ...noArguments.parse(args) }]],
  [
    'raid.delete_configuration',
    (args) => [{ of: 'raid', disks: [], deletesOthers: true, ...noArguments.parse(args) }],
  ],
  [
    'raid.create_configuration',
    (args, node) =>
      raidGoal({ ...createArguments.parse(args), raid_config: raidConfig.parse(node.target_raid_config) }),
  ],
  ['raid.apply_configuration', (args) => raidGoal(applyArguments.parse(args))],
  [
    'firmware.update',
    (args) =>
      firmwareArguments
        .parse(args)
        .settings.flatMap(
          ({ wait: seconds, ...image }): Planned => [
            { of: 'firmware', ...image },
            ...(seconds ? [{ of: 'pause', seconds } as const] : []),
          ],
        ),
  ],
]);

function raidGoal({ raid_config, ...options }: z.output<typeof applyArguments>): Planned | string {
  const disks = raid_config.logical_disks?.filter((disk) =>
    disk.is_root_volume ? options.create_root_volume : options.create_nonroot_volumes,
  );
  if (!disks?.length) return 'it has no logical disk to create. Set them with PUT …/states/raid';
  if (disks.some(({ controller }) => controller === 'software'))
    return 'software RAID needs the raid_interface agent';
  if (disks.some(({ size_gb }) => size_gb === 0)) return 'a size_gb is 0. For all that is left, write MAX';
  return [{ of: 'raid', disks, deletesOthers: options.delete_existing }];
}

export function isBmcStep(node: NodeData, step: NamedStep): boolean {
  return KINDS.some((kind) => kind === step.interface && usesRedfish(node, kind)) && STEPS.has(nameOf(step));
}

/** What to add to the refusal of a step that a BMC could do, had the node that interface. */
export function interfaceHint(node: NodeData, step: NamedStep): string {
  const kind = KINDS.find((each) => each === step.interface);
  if (!kind) return '';
  if (!usesRedfish(node, kind)) return `. The node's ${kind}_interface is ${interfaceOf(node, kind)}`;
  return `. Its BMC has ${[...STEPS.keys()].filter((name) => name.startsWith(kind)).join(', ')}`;
}

/** For a step that `isBmcStep`. */
export function bmcTasks(node: NodeData, kind: StepKind, step: NamedStep): Task[] {
  const refuse = (cause: string): Task[] => [reject(`Cannot run the ${kind} step ${nameOf(step)}: ${cause}`)];
  try {
    const planned = STEPS.get(nameOf(step))?.(step.args ?? {}, node) ?? [];
    if (typeof planned === 'string') return refuse(planned);
    if (step.interface === 'raid' && node.protected) return refuse('the node is protected');
    const named = { interface: step.interface, step: step.step, priority: step.priority, abortable: false };
    return planned.map((goal) =>
      goal.of === 'pause' ? { do: 'pause', seconds: goal.seconds } : { do: 'bmc_step', step: named, goal },
    );
  } catch (error) {
    if (error instanceof z.ZodError) return refuse(describeFaults(error));
    throw error;
  }
}

export interface Checks {
  /** Before anything is changed. It is a refusal if a step is wrong in itself. */
  readonly first: readonly Task[];
  /** Once the server is on, since some BMCs list no RAID controller before. */
  readonly whenOn: readonly Task[];
}

/** `steps` are in the order in which they will run. */
export function checksFor(node: NodeData, kind: StepKind, steps: readonly NamedStep[]): Checks {
  const tasks = steps.flatMap((step, index) =>
    (isBmcStep(node, step) ? bmcTasks(node, kind, step) : []).map((task) => ({
      task,
      followsErase: steps.slice(0, index).some(erasesDisks),
    })),
  );
  const wrong = tasks.find(({ task }) => task.do === 'fail');
  if (wrong || tasks.length === 0) return { first: wrong ? [wrong.task] : [], whenOn: [] };
  const check: CheckStepsTask = {
    do: 'check_steps',
    steps: tasks.flatMap(({ task, followsErase }) =>
      task.do === 'bmc_step' ? { step: task.step, goal: task.goal, followsErase } : [],
    ),
    owedErase: kind === 'deploy' ? node.holdsData === true : undefined,
  };
  const ofRaid = check.steps.filter(({ goal }) => goal.of === 'raid');
  return {
    first: [{ ...check, mayBeOff: true }],
    whenOn: ofRaid.length > 0 ? [{ ...check, steps: ofRaid }] : [],
  };
}
