import { z } from 'zod';
import { type HookOutcome, working } from '../../../index.js';
import { portsOf } from '../api/records/ports.js';
import { bootSourceOf } from '../boot/source.js';
import { bootsByHttp, keyOf } from '../drivers/options.js';
import type { WorkEvent } from '../node/event-names.js';
import type { BmcTask } from '../node/operation.js';
import type { Report } from '../node/report.js';
import { type Bmc, BmcError, type ServerIdentity, type StepResult, withBmc } from '../redfish/index.js';
import { assertOwnServer } from '../servers/identity.js';
import { siteOf } from '../site.js';
import { checkSteps, doBmcStep } from './bmc-steps.js';
import { finished, opened, TaskError, type Work } from './context.js';
import { identify, isIdentified } from './identify.js';
import { addPorts, inspectNode } from './inspection.js';
import { readSettings } from './readings.js';

export function useBmc<Result>(
  { services, hook }: Work,
  use: (bmc: Bmc) => Promise<Result>,
): Promise<Result> {
  const { driver_info, operation } = hook.data;
  const known =
    operation?.system?.address === driver_info.redfish_address ? operation?.system?.path : undefined;
  const driverInfo = { redfish_system_id: known, ...opened(driver_info, hook.openSecret) };
  const checkServer = (found: ServerIdentity): void => assertOwnServer(hook.data, found);
  return withBmc(
    {
      outbound: services.outbound,
      driverInfo,
      beforeWrite: hook.assertCurrent,
      checkServer,
      signal: hook.signal,
    },
    use,
  );
}

export function doBmcTask(work: Work, task: BmcTask): Promise<HookOutcome<WorkEvent>> {
  return useBmc(work, async (bmc) => {
    if (!isIdentified(work.hook.data)) return identify(work, bmc);
    if (task.do === 'read_state')
      return finished({ ...(await readState(bmc)), ...(await readSettings(work, bmc)) });
    if (task.do === 'inspect') return finished(await inspectNode(work, bmc));
    if (task.do === 'check_bmc') return finished(await checkBoot(work, bmc, task));
    if (task.do === 'check_steps') return finished(await checkSteps(work, bmc, task));
    if (task.do === 'bmc_step') return doBmcStep(work, bmc, task);
    const result = await change(work, bmc, task);
    return result.done ? finished({ note: result.note }) : working(result.afterMs, { memo: result.memo });
  });
}

async function checkBoot(
  { services, hook }: Work,
  bmc: Bmc,
  { mode, callsBack }: Extract<BmcTask, { do: 'check_bmc' }>,
): Promise<Report> {
  await bmc.assertCanBootMedia(
    mode,
    bootsByHttp(hook.data) ? 'uefihttp' : 'cdrom',
    hook.data.disable_power_off,
  );
  const isInspection = hook.data.operation?.kind === 'inspect';
  if (isInspection) await addPorts(services, hook.id, hook.data.server?.macs ?? [], hook.assertCurrent);
  // Media that is built for an inspection names its node.
  const needsPort = !isInspection || !hook.data.operation?.tasks.some((task) => task.do === 'build_media');
  if (callsBack && needsPort) await assertCanBeLookedUp({ services, hook });
  return { bootMode: (await bmc.readState()).bootMode };
}

/** A server finds its node by all of its MACs, which have to lead to this one alone. */
async function assertCanBeLookedUp({ services, hook }: Work): Promise<void> {
  const ports = portsOf(services);
  const refuse = (cause: string, remedy: string): never => {
    throw new TaskError(`${cause}, so the server could not look it up and would time out. ${remedy}`);
  };
  if ((await ports.listByNode(hook.id)).length === 0)
    refuse('The node has no port', 'Inspect the node, or add a port with one of its MACs');
  for (const mac of hook.data.server?.macs ?? []) {
    const owner = (await ports.findByMac(mac))?.node_uuid ?? hook.id;
    if (owner !== hook.id) refuse(`The node's MAC ${mac} is a port of node ${owner}`, 'Delete that port');
  }
}

async function readState(bmc: Bmc): Promise<Report> {
  const { power, bootMode, health, manufacturer } = await bmc.readState();
  // Some BMCs list secure boot and then refuse to show it without a licence.
  const secureBoot = await bmc.readSecureBoot().catch((error: unknown) => {
    if (!(error instanceof BmcError) || error.transient) throw error;
    return undefined;
  });
  return {
    power,
    bootMode,
    health,
    secureBoot,
    properties: manufacturer ? { vendor: manufacturer } : undefined,
  };
}

type Change = Exclude<BmcTask, { do: 'read_state' | 'inspect' | 'check_bmc' | 'check_steps' | 'bmc_step' }>;

function change(work: Work, bmc: Bmc, task: Change): Promise<StepResult> {
  const { memo, data } = work.hook;
  switch (task.do) {
    case 'power':
      return changePower(work, bmc, task);
    case 'insert_media':
      return bootsByHttp(data)
        ? bmc.ensureHttpBootUri(mediumUrl(work, task))
        : bmc.ensureMediaInserted(mediumUrl(work, task), memo);
    case 'eject_media':
      return bootsByHttp(data) ? bmc.ensureHttpBootUri(null) : bmc.ensureMediaEjected(memo);
    case 'attach_image':
      return bmc.ensureMediaInserted(opened(task.url, work.hook.openSecret), memo, task.device);
    case 'detach_image':
      return bmc.ensureMediaEjected(memo, task.device);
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
  if (task.target === 'restart' || task.target === 'soft restart') return bmc.restart(task.target, memo);
  // It was set after this task had been planned.
  if (task.target !== 'on' && data.disable_power_off) throw new TaskError('The node has disable_power_off');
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

function mediumUrl(
  { services, hook }: Work,
  { medium, built }: Extract<BmcTask, { do: 'insert_media' }>,
): string {
  const media = built ? hook.data.operation?.media : undefined;
  // An error is masked only for what this call has opened, and a BMC may quote a part of the address.
  if (media) return opened(media, hook.openSecret).url;
  const url = bootSourceOf(hook.data, medium, siteOf(services).settings.boot)?.iso?.value;
  if (url === undefined) throw new TaskError(`${keyOf(medium)} is not set`);
  return opened(url, hook.openSecret);
}
