import { z } from 'zod';
import { type HookOutcome, working } from '../../../index.js';
import { digest } from '../../../kit/index.js';
import type { NodeData } from '../node/data.js';
import { nameOf } from '../node/describe.js';
import { owesErase } from '../node/erasing.js';
import type { WorkEvent } from '../node/event-names.js';
import type { BmcStepTask, CheckStepsTask } from '../node/operation.js';
import { isCleaningOff } from '../node/plans.js';
import type { Report } from '../node/report.js';
import { isoDevice } from '../node/sequences.js';
import { journals } from '../node-records.js';
import {
  type Bmc,
  BmcError,
  type BootRequest,
  type Forecast,
  type Intent,
  type JobContext,
} from '../redfish/index.js';
import { siteOf } from '../site.js';
import { finished, opened, type Work } from './context.js';
import { joinNotes, readSettings } from './readings.js';

export async function checkSteps(work: Work, bmc: Bmc, task: CheckStepsTask): Promise<Report> {
  const steps = opened(task.steps, work.hook.openSecret);
  const forecasts = await bmc.foresee(
    steps.map(({ goal }) => goal),
    task.mayBeOff,
  );
  for (const [index, planned] of steps.entries()) {
    const { step } = planned;
    const forecast = forecasts[index] ?? {};
    const cause = forecast.refusal ?? harmOf(work, task, planned, forecast);
    if (cause) return { refusal: `Cannot run the step ${nameOf(step)}. ${cause}` };
  }
  // An imported node has not been read yet, and would take its new versions for its first.
  return steps.some(({ goal }) => goal.of === 'firmware') ? { firmware: await bmc.readFirmware() } : {};
}

/** A change of volumes leaves data on the drives, where an erase no longer sees it, and so would succeed without touching it. */
function harmOf(
  { services, hook }: Work,
  { owedErase }: CheckStepsTask,
  { goal, followsErase }: CheckStepsTask['steps'][number],
  { deletedVolumes = [], takenDrives = [] }: Forecast,
): string | undefined {
  if (goal.of !== 'raid' || deletedVolumes.length + takenDrives.length === 0) return undefined;
  const { data } = hook;
  const deletes = deletedVolumes.length > 0;
  const change = deletes
    ? `delete ${deletedVolumes.join(', ')}`
    : `make a volume of ${takenDrives.join(', ')}`;
  if (data.operation?.kind === 'service' && data.deploy_interface !== 'ramdisk') {
    if (deletes) return `It would ${change}, on which the deployed system runs`;
    // A drive in no volume looks free to the BMC, whatever it holds.
    if (goal.disks.some(({ physical_disks }) => !physical_disks?.length))
      return `It would ${change}, which the deployed system may be using. If they are spare, name each logical disk's drives in physical_disks`;
    return undefined;
  }
  const isOwed = (owedErase ?? owesErase(hook)) && (data.eraseOwed || !isCleaningOff(data, siteOf(services)));
  return isOwed && !followsErase
    ? `It would ${change}, and so hide the last tenant's data from the erase that it owes. Erase first, as with the clean step deploy.erase_devices`
    : undefined;
}

export async function doBmcStep(work: Work, bmc: Bmc, task: BmcStepTask): Promise<HookOutcome<WorkEvent>> {
  const { data, memo, openSecret } = work.hook;
  const goal = opened(task.goal, openSecret);
  const flashedFrom = goal.of === 'firmware' ? digest(goal.url) : undefined;
  const wasFlashed =
    goal.of === 'firmware' &&
    data.firmware?.some((each) => each.component === goal.component && each.flashedFrom === flashedFrom);
  const context = { journal: journalOf(work), boot: bootDuringStep(data), staysOn: data.disable_power_off };
  const { failure } = failedFlash.parse(memo);
  if (failure) throw new BmcError('refused', failure);
  const result = await bmc
    .reachGoal(goal.of === 'firmware' ? { ...goal, wasFlashed } : goal, context, memo)
    .catch((error: unknown) => {
      if (goal.of === 'firmware' && error instanceof BmcError && error.kind === 'refused') return error;
      throw error;
    });
  if (result instanceof BmcError) return beforeFailing(bmc, result);
  if (!result.done)
    return working(result.afterMs, {
      memo: result.memo,
      event: 'step_progress',
      data: { progress: result.note },
    });

  const { power, bootMode } = await bmc.readState();
  const { firmware, note } = goal.of === 'raid' ? ({} as Report) : await readSettings(work, bmc);
  return finished({
    power,
    bootMode,
    firmware,
    flashedFrom,
    raidConfig: goal.of === 'raid' ? { logical_disks: await bmc.readLogicalDisks() } : undefined,
    isAgentLost: result.hasBooted,
    note: joinNotes(result.note, note),
  });
}

const failedFlash = z.object({ failure: z.string().optional() }).catch({});

/** A wrong image may have changed a version all the same, so the versions are stored first. */
async function beforeFailing(bmc: Bmc, { message }: BmcError): Promise<HookOutcome<WorkEvent>> {
  const firmware = await bmc.readFirmware().catch(() => undefined);
  return working(0, {
    memo: { failure: message },
    event: 'step_progress',
    data: { progress: message, firmware },
  });
}

/** The agent's ISO if that is attached. Otherwise what the server boots anyway, which some BMCs forget. */
function bootDuringStep(node: NodeData): BootRequest | undefined {
  if (node.medium === 'deploy_iso') return { device: isoDevice(node) };
  return node.operation?.kind === 'service' && node.bootDevice?.persistent ? node.bootDevice : undefined;
}

function journalOf({ services, hook }: Work): JobContext['journal'] {
  const { operation } = hook.data;
  const step = `${operation?.id} ${operation?.bmcStepsDone ?? 0}`;
  const intents = async (): Promise<Record<string, Intent>> => {
    const stored = await journals.read(services, hook.id);
    return stored?.step === step ? stored.intents : {};
  };
  return {
    read: async (name) => (await intents())[name],
    async write(name, intent): Promise<void> {
      await hook.assertCurrent();
      await journals.save(services, hook.id, { step, intents: { ...(await intents()), [name]: intent } });
    },
  };
}
