import pLimit from 'p-limit';
import {
  etagOf,
  MissingKeyError,
  messageOf,
  Problem,
  pauseOf,
  type Schedule,
  type Services,
  withinTime,
} from '../../../kit/index.js';
import { readBmc } from '../management.js';
import { NODE_MACHINE, type NodeData } from '../node/data.js';
import { type NodeInstance, nodesIn } from '../node/instances.js';
import { RESTING_STATES } from '../node/states.js';
import { serverKey } from '../servers/identity.js';
import { portMismatch, readMacs } from '../servers/ports.js';
import { siteOf } from '../site.js';
import { isNews, type Observation, SYNC_SHARES } from './drift.js';

const TICK_MS = 10_000;
const READS_AT_ONCE = 64;
/** A read that takes longer goes on by itself, and gives its place to the next node. */
const PATIENCE_MS = 1000;
const MOST_OPEN_READS = 2000;
const FAILING_READS_AT_ONCE = 256;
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
  // Remembered so that a run which overran makes no share miss its turn.
  let lastRun: number | undefined;
  const readsOf = new WeakMap<Services, Reads>();
  return {
    name: 'ironic-power-sync',
    cron: '*/10 * * * * *',
    setting: 'STATEHOUSE_POWER_SYNC_SCHEDULE',
    async run(services: Services): Promise<void> {
      const { syncInterval } = siteOf(services).settings;
      const now = Date.now();
      const shares = syncInterval > 0 ? sharesDue(lastRun ?? now - TICK_MS, now, syncInterval) : [];
      lastRun = now;
      const reads = readsOf.get(services) ?? new Reads();
      readsOf.set(services, reads);
      await syncShares(services, reads, shares, now + LONGEST_RUN_MS);
    },
  };
}

async function syncShares(
  services: Services,
  reads: Reads,
  shares: readonly number[],
  stopAt: number,
): Promise<void> {
  const healthy: string[] = [];
  for (const share of shares) {
    const query = { states: SYNCED_STATES, labels: { sync_share: String(share) } };
    for await (const { id, data } of nodesIn(services).scan(query)) {
      if (data.syncFailures === 0) healthy.push(id);
      else void reads.ofFailing(services, id);
    }
  }
  const limit = pLimit(READS_AT_ONCE);
  await Promise.all(
    healthy.map((id) => limit(() => (Date.now() < stopAt ? reads.ofHealthy(services, id) : undefined))),
  );
}

/**
 * The reads that are under way, one for each node. They outlast the run that began them, since runs never overlap
 * and hanging BMCs would hold up the next. One that is lost with its process is made again in the node's next turn.
 */
class Reads {
  readonly #open = new Set<string>();
  readonly #failing = pLimit(FAILING_READS_AT_ONCE);

  /** Resolves when the next node may have its turn. */
  async ofHealthy(services: Services, id: string): Promise<void> {
    const isCrowded = this.#open.size - this.#failing.pendingCount >= MOST_OPEN_READS;
    const reading = this.once(services, id, () => syncNode(services, id));
    await (isCrowded ? reading : withinTime(PATIENCE_MS, 'A read', reading).catch(() => undefined));
  }

  ofFailing(services: Services, id: string): Promise<void> {
    return this.once(services, id, () => this.#failing(syncNode, services, id));
  }

  private async once({ log }: Services, id: string, read: () => Promise<void>): Promise<void> {
    if (this.#open.has(id)) return;
    this.#open.add(id);
    await read().catch((error: unknown) =>
      log.warn('A power sync failed', { node: id, error: messageOf(error) }),
    );
    this.#open.delete(id);
  }
}

async function syncNode(services: Services, id: string): Promise<void> {
  const nodes = nodesIn(services);
  // Read again: since it was listed, the node may have been deleted or set to work.
  const node = await nodes.find(id);
  if (!node || node.data.operation || node.data.requests.length > 0) return;
  if (lacksPassword(node.data)) return;
  const seen = await observe(services, node);
  if (!isNews(node.data, seen)) return;
  const data = { ...seen, isCopy: (await pauseOf(services.store, NODE_MACHINE))?.isFromRestore };
  try {
    // If anything has happened to the node during the read, the read may be out of date.
    await nodes.enqueue(id, { name: 'power_sync', data }, { by: 'power-sync', ifMatch: [etagOf(node)] });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
}

/** As after an import, which cannot read passwords. Failed logins would lock an account that is still in use. */
function lacksPassword({ driver_info }: NodeData): boolean {
  return Boolean(driver_info.redfish_username) && !driver_info.redfish_password;
}

async function observe(services: Services, { id, data }: NodeInstance): Promise<Observation> {
  const signal = AbortSignal.timeout(LONGEST_READ_MS);
  try {
    return await readBmc(services, data, signal, async (bmc): Promise<Observation> => {
      const { power, health, identity } = await bmc.readState();
      // A mistyped address must not make another server the node's own.
      const isOwn =
        !data.server && serverKey(identity) && !(await portMismatch(services, id, await readMacs(bmc)));
      return { power: power && `power ${power}`, health, ...(isOwn && { server: identity }) };
    });
  } catch (error) {
    // It is no fault of the BMC, and three of those would put the node in maintenance.
    if (error instanceof MissingKeyError) throw error;
    return { error: signal.aborted ? 'The BMC did not answer in time' : messageOf(error) };
  }
}
