import { z } from 'zod';
import { type InterfaceKind, interfaceOf } from '../drivers/catalogue.js';
import type { BiosSetting, NodeFields, NodeStep } from './data.js';
import { nameOf } from './describe.js';
import type { NamedStep, Task } from './operation.js';
import { reject } from './sequences.js';

// Steps that need no agent: Ironic's reserved `hold` and `wait`, and those of the fake interfaces.

const waitArguments = z.object({ seconds: z.coerce.number().min(0).max(86_400) });
const biosArguments = z.object({
  settings: z.array(z.object({ name: z.string(), value: z.coerce.string() })),
});

const FAKE_STEPS = new Map<string, (step: NodeStep, args: unknown) => void>([
  ['bios.apply_configuration', (step, args) => applyBios(step, biosArguments.parse(args).settings)],
  ['bios.factory_reset', (step) => step.update({ bios_settings: [] })],
  ['raid.create_configuration', (step) => step.update({ raid_config: step.data.target_raid_config })],
  ['firmware.update', () => {}],
  ['raid.delete_configuration', (step) => step.update({ raid_config: {} })],
  ['deploy.erase_devices', () => {}],
  ['deploy.erase_devices_metadata', () => {}],
]);

/** The task for a step that is done here. Undefined if only an agent could do it. */
export function localTask(node: NodeFields, step: NamedStep): Task | undefined {
  if (step.step === 'hold') return { do: 'hold' };
  if (step.step === 'wait') {
    const { data } = waitArguments.safeParse(step.args);
    return data ? { do: 'pause', ...data } : reject('The step wait needs args.seconds, from 0 to 86400');
  }
  const name = nameOf(step);
  if (!FAKE_STEPS.has(name) || interfaceOf(node, step.interface as InterfaceKind) !== 'fake')
    return undefined;
  if (name === 'bios.apply_configuration' && !biosArguments.safeParse(step.args).success)
    return reject(`The step ${name} needs the argument settings, a list of names and values`);
  return { do: 'fake_step', step };
}

export function runFakeStep(step: NodeStep, named: NamedStep): void {
  FAKE_STEPS.get(nameOf(named))?.(step, named.args);
}

function applyBios(step: NodeStep, changes: readonly { name: string; value: string }[]): void {
  const now = new Date(step.now).toISOString();
  const settings = new Map<string, BiosSetting>(step.data.bios_settings.map((each) => [each.name, each]));
  for (const { name, value } of changes) {
    const known = settings.get(name);
    settings.set(name, { name, value, created_at: known?.created_at ?? now, updated_at: known ? now : null });
  }
  step.update({ bios_settings: [...settings.values()] });
}

/** No step runs if any one of them is wrong. */
export function allOrNothing(tasks: readonly Task[]): readonly Task[] {
  const wrong = tasks.find((task) => task.do === 'fail');
  return wrong ? [wrong] : tasks;
}
