import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { passOverRecords, runPass } from '../../store/passes.js';
import type { StoredRecord } from '../../store/store.js';
import { UnreadableError } from '../../store/stored-value.js';
import { entityKey } from '../address.js';
import { CLAIMS, claimKey, ownerOf, readClaim } from '../claims.js';
import { ALARM_OVERDUE_MS, HOOK_OVERDUE_MS, isStalled } from '../entity/due-work.js';
import { fromRow } from '../instance.js';
import type { Runtime } from '../runtime.js';
import { VERDICT_LIFETIME_MS } from '../verdict.js';
import { parseCall } from './orchestrators.js';
import { announcePurges, PURGES, purgeIfDue } from './purges.js';
import { readEntity } from './stored-entity.js';

const DAY_MS = 86_400_000;
/** For each of the eight chores, so that together they end before the next sweep is due. */
const budgetMs = 30_000;
/** An entity that was touched this long before the last look may have become overdue only since. */
const LOOK_BACK_MS = HOOK_OVERDUE_MS + 120_000;

const lostInputSchema = z.union([
  z.object({ key: z.string(), at: z.number() }),
  z.object({ key: z.string(), call: z.string() }),
]);

interface SweepSettings {
  readonly purgeAfterMs: number;
  readonly entityPurgeMs: number;
  /** Undefined keeps history for ever. */
  readonly historyRetentionMs: number | undefined;
}

/** Wakes entities that have lost a flush, a hook call or an alarm, and removes what has expired. */
export async function sweep(
  runtime: Runtime,
  { purgeAfterMs, entityPurgeMs, historyRetentionMs }: SweepSettings,
): Promise<void> {
  const { engine, store, log } = runtime;
  const now = Date.now();
  const history = historyRetentionMs === undefined ? undefined : now - historyRetentionMs;
  const chores: Record<string, (name: string) => Promise<void>> = {
    'failed orchestrations': (name) =>
      runPass(store, { name, budgetMs, page: (cursor) => recoverFailed(runtime, cursor) }),
    'recent entities': (name) =>
      runPass(store, {
        name,
        budgetMs,
        everyMs: 0,
        page: (cursor, last = now) => wakeStalled(runtime, cursor, Math.min(last, now) - LOOK_BACK_MS),
      }),
    'all entities': (name) =>
      runPass(store, { name, budgetMs, everyMs: DAY_MS, page: (cursor) => wakeStalled(runtime, cursor) }),
    claims: () =>
      passOverRecords(store, CLAIMS, { budgetMs, everyMs: DAY_MS }, (claim) =>
        freeIfOrphaned(runtime, claim),
      ),
    purge: (name) =>
      runPass(store, { name, budgetMs, page: (cursor) => engine.purgeFinished(now - purgeAfterMs, cursor) }),
    'ended entities': (name) =>
      runPass(store, {
        name,
        budgetMs,
        everyMs: entityPurgeMs,
        page: (cursor) => announcePurges(runtime, now - entityPurgeMs, cursor),
      }),
    'purge of entities': () =>
      passOverRecords(store, PURGES, { budgetMs }, (record) =>
        purgeIfDue(runtime, record, now - entityPurgeMs),
      ),
    expire: () => store.expire({ verdicts: now - VERDICT_LIFETIME_MS, history }, Date.now() + budgetMs),
  };
  for (const [chore, work] of Object.entries(chores)) {
    await work(chore).catch((error: unknown) =>
      log.error('A part of the sweep failed', { chore, error: messageOf(error) }),
    );
  }
}

/** Azure fails an orchestration for good if its worker dies while it is being invoked. Its entity still waits for it. */
async function recoverFailed(
  { engine, log }: Runtime,
  cursor: string | undefined,
): Promise<string | undefined> {
  const page = await engine.failedOrchestrations(cursor);
  for (const { instanceId, input } of page.items) {
    // First, since a hook's call is started again under the same id, and a later purge would take that.
    await engine.purge(instanceId);
    const lost = lostInputSchema.safeParse(input).data;
    if (!lost) continue;
    log.warn('An orchestration has failed, and is started again', { key: lost.key });
    await engine.signal(lost.key, {
      op: 'lost',
      ...('at' in lost ? { alarm: lost.at } : { call: parseCall(lost.call) }),
    });
  }
  return page.cursor;
}

async function wakeStalled(
  { engine, log }: Runtime,
  cursor: string | undefined,
  touchedSince?: number,
): Promise<string | undefined> {
  const page = await engine.entities({ touchedSince, cursor });
  const now = Date.now();
  for (const { key, stored } of page.items) {
    const { state, unreadable, held } = readEntity(stored);
    if (unreadable) log.error('An entity has a state that this release cannot read', { key });
    const needsWaking = held ? held.retryAt + ALARM_OVERDUE_MS < now : state && isStalled(state, now);
    if (needsWaking) await engine.signal(key, { op: 'wake', at: now });
  }
  return page.cursor;
}

/** A claim is orphaned when its step was lost in a crash and refused on redelivery. */
async function freeIfOrphaned(runtime: Runtime, claim: StoredRecord): Promise<void> {
  try {
    if (await looksInUse(runtime, claim)) return;
    const { owner: address, revision } = readClaim(claim);
    await runtime.engine.signal(entityKey(address), { op: 'audit', address, claim: claim.key, revision });
  } catch (error) {
    // A claim or an owner of a newer format is left to the release that wrote it.
    if (!(error instanceof UnreadableError)) throw error;
  }
}

async function looksInUse({ store, machines }: Runtime, claim: StoredRecord): Promise<boolean> {
  const { machine: name, id } = ownerOf(claim);
  const row = await store.getInstance(name, id);
  const instance = row && fromRow(row);
  const machine = instance && (await machines.find(name, instance.machineVersion));
  const values = Object.entries(machine?.options.unique?.(instance?.data as object) ?? {});
  return values.some(([kind, value]) => value != null && claimKey(name, kind, value) === claim.key);
}
