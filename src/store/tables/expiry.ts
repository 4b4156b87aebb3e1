import type { FeedRow } from '../store.js';
import { KEY_END } from './keys.js';
import {
  EXPIRY_PREFIX,
  expiringKey,
  expiryKey,
  FEED_PREFIX,
  historyKey,
  INSTANCE_PREFIX,
  type StoredInstance,
} from './layout.js';
import { unpack } from './payload.js';
import type { Table } from './table.js';

const PAIRS_PER_TRANSACTION = 50;
// The feed is nearly in order of time, so the scan ends after this many consecutive rows that are not due.
const FEED_LOOKAHEAD = 200;

/** A row to remove, and the row by which it was found. */
type Pair = [target: string, pointer: string];

/** Reads only rows that are due, so a sweep costs the same however much is kept. */
export async function expireShard(
  table: Table,
  partition: string,
  before: { verdicts: number; history?: number },
  stopAt: number,
): Promise<void> {
  // Each kind gets its part of the time, so that neither waits for ever.
  const halfway = before.history === undefined ? stopAt : (Date.now() + stopAt) / 2;
  await removePairs(table, partition, dueVerdicts(table, partition, before.verdicts, halfway));
  if (before.history !== undefined)
    await removePairs(table, partition, dueHistory(table, partition, before.history, stopAt));
}

async function* dueVerdicts(
  table: Table,
  partition: string,
  before: number,
  stopAt: number,
): AsyncGenerator<Pair> {
  const range = { from: EXPIRY_PREFIX, before: expiryKey(before, ''), pageSize: 1000 };
  for await (const { rowKey } of table.scan(partition, range)) {
    if (Date.now() > stopAt) return;
    const target = expiringKey(rowKey);
    if (target.startsWith(INSTANCE_PREFIX)) {
      await removeTombstone(table, partition, target, before);
      await table.delete(partition, rowKey);
    } else {
      yield [target, rowKey];
    }
  }
}

/** The id may have been used again since, and even deleted again. */
async function removeTombstone(table: Table, partition: string, key: string, before: number): Promise<void> {
  const stored = await table.get(partition, key);
  const deletedAt = stored && unpack<StoredInstance>(stored).deletedAt;
  if (deletedAt !== undefined && deletedAt < before) await table.delete(partition, key, stored?.etag);
}

async function* dueHistory(
  table: Table,
  partition: string,
  before: number,
  stopAt: number,
): AsyncGenerator<Pair> {
  const range = { from: FEED_PREFIX, before: FEED_PREFIX + KEY_END, pageSize: FEED_LOOKAHEAD };
  let consecutiveKept = 0;
  for await (const stored of table.scan(partition, range)) {
    if (Date.now() > stopAt) return;
    const row = unpack<FeedRow>(stored);
    consecutiveKept = row.at < before ? 0 : consecutiveKept + 1;
    if (consecutiveKept === 0) yield [historyKey(row, row), stored.rowKey];
    if (consecutiveKept === FEED_LOOKAHEAD) return;
  }
}

async function removePairs(table: Table, partition: string, pairs: AsyncIterable<Pair>): Promise<void> {
  const keys: string[] = [];
  async function flush(): Promise<void> {
    const batch = [...new Set(keys.splice(0))];
    const writes = batch.map((key) => ({ kind: 'delete' as const, key }));
    if (batch.length === 0 || (await table.transact(partition, writes))) return;
    // One row that another sweep has removed fails the whole transaction.
    for (const key of batch) await table.delete(partition, key);
  }
  for await (const pair of pairs) if (keys.push(...pair) === 2 * PAIRS_PER_TRANSACTION) await flush();
  await flush();
}
