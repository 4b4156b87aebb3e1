import { z } from 'zod';
import { type HookOutcome, working } from '../../../index.js';
import { keyOf, urlOf } from '../drivers/options.js';
import type { WorkEvent } from '../node/event-names.js';
import type { BmcTask, Medium } from '../node/operation.js';
import type { Report } from '../node/report.js';
import { type Bmc, BmcError, type StepResult, withBmc } from '../redfish/index.js';
import { finished, opened, TaskError, type Work } from './context.js';
import { inspectNode } from './inspection.js';

export function useBmc<Result>(
  { services, hook }: Work,
  use: (bmc: Bmc) => Promise<Result>,
): Promise<Result> {
  const { driver_info, operation } = hook.data;
  const known =
    operation?.system?.address === driver_info.redfish_address ? operation?.system?.path : undefined;
  const driverInfo = { redfish_system_id: known, ...opened(driver_info, hook.openSecret) };
  return withBmc(
    { outbound: services.outbound, driverInfo, beforeWrite: hook.assertCurrent, signal: hook.signal },
    use,
  );
}

export function doBmcTask(work: Work, task: BmcTask): Promise<HookOutcome<WorkEvent>> {
  return useBmc(work, async (bmc) => {
    if (task.do === 'read_state') return finished(await readState(bmc));
    if (task.do === 'inspect') return finished(await inspectNode(work, bmc));
    if (task.do === 'check_bmc') {
      await bmc.assertCanBootMedia(task.mode);
      const { bootMode, system: path } = await bmc.readState();
      return finished({
        bootMode,
        system: { address: String(work.hook.data.driver_info.redfish_address), path },
      });
    }
    const result = await change(work, bmc, task);
    return result.done ? finished({ note: result.note }) : working(result.afterMs, { memo: result.memo });
  });
}

async function readState(bmc: Bmc): Promise<Report> {
  const { power, bootMode, manufacturer } = await bmc.readState();
  // Some BMCs list secure boot and then refuse to show it without a licence.
  const secureBoot = await bmc.readSecureBoot().catch((error: unknown) => {
    if (!(error instanceof BmcError) || error.transient) throw error;
    return undefined;
  });
  return { power, bootMode, secureBoot, properties: manufacturer ? { vendor: manufacturer } : undefined };
}

type Change = Exclude<BmcTask, { do: 'read_state' | 'inspect' | 'check_bmc' }>;

function change(work: Work, bmc: Bmc, task: Change): Promise<StepResult> {
  const { memo } = work.hook;
  switch (task.do) {
    case 'power':
      return changePower(work, bmc, task);
    case 'insert_media':
      return bmc.ensureMediaInserted(mediumUrl(work, task.medium), memo);
    case 'eject_media':
      return bmc.ensureMediaEjected(memo);
    case 'set_boot':
      return bmc.ensureBoot({ device: task.device, persistent: task.persistent, mode: task.mode }, memo);
    case 'set_secure_boot':
      return bmc.ensureSecureBoot(task.enabled);
    case 'set_indicator':
      return bmc.ensureIndicator(task.state);
    case 'inject_nmi':
      return bmc.injectNmi();
  }
}

const restoringMemo = z.object({ restoresBoot: z.literal(true) });

/** Some BMCs forget a boot device after one boot, so a power-on that the operator asks for puts it back. */
async function changePower(
  { hook }: Work,
  bmc: Bmc,
  task: Extract<BmcTask, { do: 'power' }>,
): Promise<StepResult> {
  const { memo, data } = hook;
  const timeoutMs = task.timeout && task.timeout * 1000;
  const boot =
    task.target === 'on' && data.requests.length > 0 && data.bootDevice?.persistent
      ? data.bootDevice
      : undefined;
  const restoresBoot =
    boot &&
    (memo === undefined
      ? (await bmc.readBoot()).device === undefined
      : restoringMemo.safeParse(memo).success);
  const result = await bmc.ensurePower(task.target, memo, {
    timeoutMs,
    boot: restoresBoot ? boot : undefined,
  });
  return result.done ? result : { ...result, memo: Object.assign({ restoresBoot }, result.memo) };
}

function mediumUrl({ hook }: Work, medium: Medium): string {
  const url = urlOf(hook.data, medium);
  if (url === undefined) throw new TaskError(`${keyOf(medium)} is not set`);
  return opened(url, hook.openSecret);
}
