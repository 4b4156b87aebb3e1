import type { Connection } from '../connection.js';
import { BmcError } from '../errors.js';
import type { Progress, StepResult } from '../step.js';
import { readSystem } from '../system.js';
import { applyBios, planBios, resetBios, resetTargetOf, type WantedSetting } from './bios.js';
import { type FirmwareImage, updateFirmware, updateTargetFor } from './firmware.js';
import type { JobContext } from './job.js';
import { ensureRaid, planRaid, type RaidGoal, readControllers } from './raid.js';
import type { Controller } from './raid-layout.js';

/** What one step asks of a server's hardware. */
export type HardwareGoal =
  | { readonly of: 'bios'; readonly settings: readonly WantedSetting[] }
  | { readonly of: 'bios-defaults' }
  | ({ readonly of: 'raid' } & RaidGoal)
  | ({ readonly of: 'firmware'; readonly wasFlashed?: boolean } & FirmwareImage);

export function reachGoal(
  bmc: Connection,
  goal: HardwareGoal,
  context: JobContext,
  state: Progress,
): Promise<StepResult> {
  switch (goal.of) {
    case 'bios':
      return applyBios(bmc, goal.settings, context, state);
    case 'bios-defaults':
      return resetBios(bmc, context, state);
    case 'raid':
      return ensureRaid(bmc, goal, context, state);
    case 'firmware':
      return updateFirmware(bmc, goal, goal.wasFlashed ?? false, context, state);
  }
}

/** What a goal would do, after those before it. */
export interface Forecast {
  /** Why the BMC cannot reach it. */
  readonly refusal?: string;
  readonly deletedVolumes?: readonly string[];
  /** The drives of new volumes. */
  readonly takenDrives?: readonly string[];
}

/** Only reads. With `mayBeOff`, RAID is passed over if the server is off and lists no controller, as some do. */
export async function foresee(
  bmc: Connection,
  goals: readonly HardwareGoal[],
  mayBeOff: boolean,
): Promise<Forecast[]> {
  let controllers: readonly Controller[] | undefined;
  async function forecast(goal: HardwareGoal, index: number): Promise<Forecast> {
    // A new BIOS may bring the settings that come after it.
    const followsFlash = goals
      .slice(0, index)
      .some((each) => each.of === 'firmware' && each.component === 'bios');
    if (goal.of === 'bios') await planBios(bmc, followsFlash ? [] : goal.settings);
    if (goal.of === 'bios-defaults') await resetTargetOf(bmc);
    if (goal.of === 'firmware') await updateTargetFor(bmc, goal);
    if (goal.of !== 'raid') return {};
    controllers ??= await readControllers(bmc);
    if (controllers.length === 0 && mayBeOff && (await readSystem(bmc)).body.PowerState !== 'On') return {};
    const { toDelete, toCreate, after } = planRaid(controllers, goal);
    controllers = after;
    return {
      deletedVolumes: toDelete.map(({ id }) => id),
      takenDrives: [...new Set(toCreate.flatMap(({ drives }) => drives.map(({ id }) => id)))],
    };
  }
  const forecasts: Forecast[] = [];
  for (const [index, goal] of goals.entries())
    forecasts.push(
      await forecast(goal, index).catch((error: unknown) => {
        if (error instanceof BmcError && error.kind === 'unsupported') return { refusal: error.message };
        throw error;
      }),
    );
  return forecasts;
}
