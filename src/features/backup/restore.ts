import { setTimeout as sleep } from 'node:timers/promises';
import { Problem } from '../../base/problem.js';
import type { Services } from '../../kit/services.js';
import { describeHold, type Hold } from '../../runtime/holds.js';
import { beginPause } from '../../runtime/pauses.js';
import { scanRecords } from '../../store/scan.js';
import type { RecordStore } from '../../store/store.js';
import { type DataItem, type RestoreItem, restoreItemSchema } from './items.js';
import { endHold, startWaking } from './release.js';
import { noteKeys, requireAbleToRun, requireEmpty } from './restore-checks.js';
import { storeItems } from './restore-items.js';
import { RESTORE_PARTS, type Restore, readRestore, writeRestore } from './restore-record.js';
import type { Manifest, RestoreProgress, Waking } from './schemas.js';

// The service is held from the first item of a restore to its last, so nothing acts on half of the data.

/** Begins a restore, or says how far this one has come. */
export async function beginRestore(
  services: Services,
  manifest: Manifest,
  by: string,
): Promise<RestoreProgress> {
  const { store, holds, engine } = services;
  const { exportId, isExact } = manifest;
  const earlier = (await readRestore(store))?.restore;
  if (earlier && earlier.exportId !== exportId) {
    const what = earlier.isFinished
      ? 'another export has been restored into it'
      : 'the restore of another export is unfinished. Run that one again to finish it';
    throw new Problem(
      409,
      'not-empty',
      `The service is not empty: ${what}. This one needs a service with new, empty data.`,
    );
  }
  // A service that was picked by mistake is refused before it is held.
  if (!earlier) await requireEmpty(services, manifest);
  await requireAbleToRun(services, manifest);
  if (earlier) return progressOf(earlier);

  const { since } = await holds.update((hold): Hold => {
    if (hold && hold.reason !== 'restore') throw new Problem(409, 'held', describeHold(hold));
    return { format: 1, reason: 'restore', exportId, by, since: Date.now() };
  });
  if ((await engine.backlog()) === undefined) await sleep(holds.noticedMs);
  await requireEmpty(services, manifest).catch(async (error: unknown) => {
    if (!(await readRestore(store))) await endHold(services, (hold) => hold.since === since);
    throw error;
  });
  await noteKeys(services, manifest);
  await writeRestore(store, { format: 1, exportId, isExact, since, done: 0, cursors: {}, isFinished: false });
  return progressOf((await requireRestore(store, exportId)).restore);
}

/** `position` counts the items before these. Items that have been restored are skipped. */
export async function restoreItems(
  services: Services,
  exportId: string,
  position: number,
  items: readonly RestoreItem[],
): Promise<RestoreProgress> {
  const { store } = services;
  const { restore, etag } = await requireRestore(store, exportId);
  if (position > restore.done) throw notThere(restore);
  const fresh = items.slice(restore.done - position);
  if (restore.isFinished || fresh.length === 0) return progressOf(restore);

  const data: DataItem[] = [];
  const cursors = { ...restore.cursors };
  for (const [index, item] of fresh.entries()) {
    const at = restore.done + index;
    if (item.kind === 'cursor') cursors[item.cursor] = await store.feedEnd();
    else if (item.kind === 'part') await store.insertRecord(RESTORE_PARTS, String(at), item.bytes);
    else data.push(item.kind === 'parts' ? await joinParts(store, at - item.count, at) : item);
  }
  // A repeat would find the feed's end behind these changes.
  if (data.length > 0 && fresh.some(({ kind }) => kind === 'cursor'))
    throw new Problem(400, 'invalid', 'Send cursors in a request of their own.');
  await storeItems(services, restore, data);
  const next = { ...restore, cursors, done: restore.done + fresh.length };
  await writeRestore(store, next, etag);
  return progressOf(next);
}

async function joinParts(store: RecordStore, first: number, end: number): Promise<DataItem> {
  const parts: Buffer[] = [];
  for (let position = first; position < end; position++)
    parts.push(
      Buffer.from(String((await store.getRecord(RESTORE_PARTS, String(position)))?.value), 'base64'),
    );
  const item = parseItem(Buffer.concat(parts).toString());
  if (item.kind === 'cursor' || item.kind === 'part' || item.kind === 'parts') throw notAnItem();
  return item;
}

/** Gives the item as it was sent, since checking it would drop the fields that this release does not know. */
export function parseItem(line: string): RestoreItem {
  try {
    const item: unknown = JSON.parse(line);
    restoreItemSchema.parse(item);
    return item as RestoreItem;
  } catch {
    throw notAnItem();
  }
}

/** Pauses every machine's hooks, and ends the hold. */
export async function finishRestore(
  services: Services,
  exportId: string,
  total: number,
  by: string,
): Promise<Waking> {
  const { store, machines } = services;
  const { restore, etag } = await requireRestore(store, exportId);
  if (restore.done !== total) throw notThere(restore);
  if (!restore.isFinished) {
    const pause = { since: Date.now(), by, reason: 'Restored from an export', isFromRestore: true };
    for (const name of await machines.names())
      if ((await machines.versions(name)).some(({ machine }) => machine.hooks.size > 0))
        await beginPause(store, name, pause);
    for await (const { key } of scanRecords(store, RESTORE_PARTS))
      await store.deleteRecord(RESTORE_PARTS, key);
    await writeRestore(store, { ...restore, isFinished: true }, etag);
  }
  await endHold(services, ({ reason }) => reason === 'restore');
  return startWaking(restore.since);
}

async function requireRestore(
  store: RecordStore,
  exportId: string,
): Promise<{ restore: Restore; etag: string }> {
  const stored = await readRestore(store);
  if (stored?.restore.exportId !== exportId)
    throw new Problem(409, 'not-begun', 'The restore of this export has not been begun here.');
  return stored;
}

const progressOf = ({ done, isFinished }: Restore): RestoreProgress => ({ done, isFinished });

const notAnItem = (): Problem => new Problem(400, 'invalid', 'A line is not an item of an export.');

const notThere = ({ done }: Restore): Problem =>
  new Problem(409, 'out-of-order', `The restore is at item ${done}.`, { fields: { done } });
