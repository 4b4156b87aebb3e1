import pLimit from 'p-limit';
import type { Schedule, Services } from '../../../kit/index.js';
import { messageOf, Problem } from '../../../kit/index.js';
import { readBmc } from '../management.js';
import type { NodeData } from '../node/data.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { RESTING_STATES } from '../node/states.js';
import { readProvisioningSettings } from '../settings.js';
import { isNews, type Observation, SYNC_SHARES } from './drift.js';

const TICK_MS = 10_000;
const READS_AT_ONCE = 64;
const LONGEST_READ_MS = 45_000;
/** Within the time that Azure gives a function. */
const LONGEST_RUN_MS = 200_000;
/** An enrolled node's settings are unproven, and one at work has its power managed by its operation. */
const SYNCED_STATES = RESTING_STATES.filter((state) => state !== 'enroll');

/** The shares whose turn came after `from` and by `to`. Each has one turn in every interval. */
export function sharesDue(from: number, to: number, intervalMs: number): number[] {
  const turnAt = (time: number): number => Math.floor((time * SYNC_SHARES) / intervalMs);
  const count = Math.min(Math.max(turnAt(to) - turnAt(from), 0), SYNC_SHARES);
  return Array.from({ length: count }, (_, index) => (turnAt(from) + 1 + index) % SYNC_SHARES);
}

export function powerSyncSchedule(): Schedule {
  // Remembered so that a run which overran, waiting for dead BMCs, makes no share miss its turn.
  let lastRun: number | undefined;
  return {
    name: 'ironic-power-sync',
    cron: '*/10 * * * * *',
    setting: 'STATEHOUSE_POWER_SYNC_SCHEDULE',
    async run(services: Services): Promise<void> {
      const { syncInterval } = readProvisioningSettings(services.env);
      const now = Date.now();
      const shares = syncInterval > 0 ? sharesDue(lastRun ?? now - TICK_MS, now, syncInterval) : [];
      lastRun = now;
      await syncShares(services, shares, now + LONGEST_RUN_MS);
    },
  };
}

async function syncShares(services: Services, shares: readonly number[], stopAt: number): Promise<void> {
  const due: NodeInstance[] = [];
  for (const share of shares) {
    const query = { states: SYNCED_STATES, labels: { sync_share: String(share) } };
    for await (const node of nodesIn(services).scan(query)) due.push(node);
  }
  // Dead BMCs go last, so that they are the ones left out if the time runs short.
  due.sort((one, other) => one.data.syncFailures - other.data.syncFailures);
  const limit = pLimit(READS_AT_ONCE);
  await Promise.all(
    due.map(({ id }) => limit(() => (Date.now() < stopAt ? syncNode(services, id) : undefined))),
  );
}

async function syncNode(services: Services, id: string): Promise<void> {
  const nodes = nodesIn(services);
  // Read again: since it was listed, the node may have been deleted or set to work.
  const node = await nodes.find(id);
  if (!node || node.data.operation || node.data.requests.length > 0) return;
  if (lacksPassword(node.data)) return;
  const data = await observe(services, node);
  if (!isNews(node.data, data)) return;
  try {
    // If anything has happened to the node during the read, the read may be out of date.
    await nodes.enqueue(id, { name: 'power_sync', data }, { by: 'power-sync', ifVersion: [node.version] });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
}

/** As after an import, which cannot read passwords. Failed logins would lock an account that is still in use. */
function lacksPassword({ driver_info }: NodeData): boolean {
  return Boolean(driver_info.redfish_username) && !driver_info.redfish_password;
}

async function observe(services: Services, { data }: NodeInstance): Promise<Observation> {
  const signal = AbortSignal.timeout(LONGEST_READ_MS);
  try {
    const { power } = await readBmc(services, data, signal, (bmc) => bmc.readState());
    return { power: power && `power ${power}` };
  } catch (error) {
    return { error: signal.aborted ? 'The BMC did not answer in time' : messageOf(error) };
  }
}
