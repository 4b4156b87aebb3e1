import { z } from 'zod';
import { messageOf } from '../../base/errors.js';
import { scanRecords } from '../../store/scan.js';
import type { StoredRecord } from '../../store/store.js';
import { UnreadableError } from '../../store/stored-value.js';
import { entityKey } from '../address.js';
import { CLAIMS, claimKey, ownerOf, readClaim } from '../claims.js';
import { ALARM_OVERDUE_MS, HOOK_OVERDUE_MS, isStalled } from '../entity/due-work.js';
import { fromRow } from '../instance.js';
import type { Runtime } from '../runtime.js';
import { VERDICT_LIFETIME_MS } from '../verdict.js';
import { readEntity } from './stored-entity.js';

const FULL_SWEEP_EVERY_MS = 86_400_000;
const PROGRESS = ['service', 'sweep'] as const;

const progressSchema = z.looseObject({ format: z.literal(1), sweptAt: z.number(), fullySweptAt: z.number() });

interface SweepSettings {
  readonly purgeAfterMs: number;
  /** Undefined keeps history for ever. */
  readonly historyRetentionMs: number | undefined;
}

/** Wakes entities that have lost a flush, a hook call or an alarm, and removes what has expired. */
export async function sweep(
  runtime: Runtime,
  { purgeAfterMs, historyRetentionMs }: SweepSettings,
): Promise<void> {
  const { engine, store, log } = runtime;
  const now = Date.now();
  const history = historyRetentionMs === undefined ? undefined : now - historyRetentionMs;
  const chores = {
    wake: () => wakeAndAudit(runtime, now),
    purge: () => engine.purgeFinished(now - purgeAfterMs),
    expire: () => store.expire({ verdicts: now - VERDICT_LIFETIME_MS, history }),
  };
  for (const [chore, work] of Object.entries(chores)) {
    await work().catch((error: unknown) =>
      log.error('A part of the sweep failed', { chore, error: messageOf(error) }),
    );
  }
}

/** Looks at the entities touched lately, and once a day at all entities and claims. */
async function wakeAndAudit(runtime: Runtime, now: number): Promise<void> {
  const { store } = runtime;
  const record = await store.getRecord(...PROGRESS);
  const last = progressSchema.safeParse(record?.value).data;
  const recent = last && last.fullySweptAt + FULL_SWEEP_EVERY_MS > now ? last : undefined;

  await wakeStalled(runtime, recent && recent.sweptAt - HOOK_OVERDUE_MS - 120_000, now);
  if (!recent) await freeOrphanedClaims(runtime);

  // A record that cannot be read is left alone, at the price of a full sweep each time.
  const progress = { ...last, format: 1, sweptAt: now, fullySweptAt: recent?.fullySweptAt ?? now };
  if (!record) await store.insertRecord(...PROGRESS, progress);
  else if (last) await store.replaceRecord(...PROGRESS, progress, record.etag);
}

async function wakeStalled(
  { engine, log }: Runtime,
  touchedSince: number | undefined,
  now: number,
): Promise<void> {
  let cursor: string | undefined;
  do {
    const page = await engine.entities({ touchedSince, cursor });
    for (const { key, stored } of page.items) {
      const { state, unreadable, held } = readEntity(stored);
      if (unreadable) log.error('An entity has a state that this release cannot read', { key });
      const needsWaking = held ? held.retryAt + ALARM_OVERDUE_MS < now : state && isStalled(state, now);
      if (needsWaking) await engine.signal(key, { op: 'wake', at: now });
    }
    cursor = page.cursor;
  } while (cursor);
}

/** A claim is orphaned when its step was lost in a crash and refused on redelivery. */
async function freeOrphanedClaims(runtime: Runtime): Promise<void> {
  for await (const claim of scanRecords(runtime.store, CLAIMS)) {
    try {
      if (await looksInUse(runtime, claim)) continue;
      const { owner: address, revision } = readClaim(claim);
      await runtime.engine.signal(entityKey(address), { op: 'audit', address, claim: claim.key, revision });
    } catch (error) {
      // A claim or an owner of a newer format is left to the release that wrote it.
      if (!(error instanceof UnreadableError)) throw error;
    }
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
