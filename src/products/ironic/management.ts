import { z } from 'zod';
import { type OutgoingEvent, Problem, type RequestOptions, type Services } from '../../kit/index.js';
import { isFake } from './drivers/options.js';
import type { NodeData } from './node/data.js';
import { type NodeInstance, nodesIn } from './node/instances.js';
import { type Bmc, BmcError, type BootDevice, type Indicator, withBmc } from './redfish/index.js';
import { assertOwnServer } from './servers/identity.js';
import { opened } from './work/context.js';

// The calls that Ironic answers from the BMC while the caller waits.

const LONGEST_WAIT_MS = 120_000;

export interface BootDeviceView {
  readonly boot_device: BootDevice | null;
  readonly persistent: boolean;
  readonly supported: readonly BootDevice[];
}

/** Only for what leaves the server as it is, which needs no fence and so need not go through the node. */
export function readBmc<Result>(
  { outbound, secrets }: Services,
  node: NodeData,
  signal: AbortSignal,
  read: (bmc: Bmc) => Promise<Result>,
): Promise<Result> {
  const driverInfo = opened(node.driver_info, (sealed) => secrets.open(sealed));
  return withBmc(
    { outbound, driverInfo, signal, checkServer: (found) => assertOwnServer(node, found) },
    read,
  );
}

export async function askBmc<Result>(
  services: Services,
  node: NodeData,
  read: (bmc: Bmc) => Promise<Result>,
): Promise<Result> {
  const signal = AbortSignal.timeout(LONGEST_WAIT_MS);
  try {
    return await readBmc(services, node, signal, read);
  } catch (error) {
    if (signal.aborted) throw bmcProblem('The BMC did not answer within two minutes.');
    throw error instanceof BmcError ? bmcProblem(`${error.message}.`) : error;
  }
}

/** Not a 5xx: the fault lies with the node's settings or its BMC, and the service is well. */
function bmcProblem(detail: string): Problem {
  return new Problem(400, 'bmc', detail);
}

export async function readBootDevice(services: Services, { data }: NodeInstance): Promise<BootDeviceView> {
  if (isFake(data))
    return { boot_device: 'pxe', persistent: data.bootDevice?.persistent ?? false, supported: ['pxe'] };
  const { device, persistent, supported, canPersist } = await askBmc(services, data, (bmc) => bmc.readBoot());
  // Where the BMC forgets a device after one boot, it is put back before each power-on.
  const kept = !canPersist && data.bootDevice?.persistent ? data.bootDevice : undefined;
  return {
    boot_device: kept?.device ?? device ?? null,
    persistent: persistent || kept !== undefined,
    supported,
  };
}

/** Undefined if the server has no indicator. */
export async function readIndicator(
  services: Services,
  { data }: NodeInstance,
): Promise<Indicator | undefined> {
  if (isFake(data)) return data.indicator ?? 'off';
  return (await askBmc(services, data, (bmc) => bmc.readState())).indicator;
}

/** Sends a request for the BMC, and resolves once it has been carried out. */
export async function commandAndWait(
  services: Services,
  uuid: string,
  command: OutgoingEvent,
  caller: RequestOptions,
): Promise<void> {
  const nodes = nodesIn(services);
  const { request } = z.object({ request: z.number() }).parse(await nodes.call(uuid, command, caller));
  const isOver = ({ data }: NodeInstance): boolean => data.requests.every(({ id }) => id !== request);
  const node = await nodes.waitFor(uuid, isOver, LONGEST_WAIT_MS);
  if (!isOver(node))
    throw bmcProblem('The BMC has not done it after two minutes. The request goes on; watch last_error.');
  const failure = node.data.failedRequests.find(({ id }) => id === request);
  if (failure) throw bmcProblem(`${failure.error}.`);
}
