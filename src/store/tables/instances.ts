import { counterOf, isInState } from '../counted-labels.js';
import type {
  FeedRow,
  HistoryRow,
  InstanceIndex,
  InstanceQuery,
  InstanceRow,
  StoredVerdict,
} from '../store.js';
import { expireShard } from './expiry.js';
import { Feed } from './feed.js';
import { compareText, inOrder, KEY_END, sortableNumber, stem } from './keys.js';
import {
  historyKey,
  historyPrefix,
  type InstanceName,
  instanceKey,
  listHints,
  listPrefix,
  type StoredInstance,
  shardNumber,
  shardPartition,
  verdictKey,
} from './layout.js';
import { unpack } from './payload.js';
import { toPieces } from './pieces.js';
import { readHead, ShardWriter } from './shard-writer.js';
import { merge, pageSizePerShard, take, takePage } from './streams.js';
import type { Row, Table } from './table.js';

type Position = NonNullable<InstanceQuery['after']>;

export function tablesIndex(table: Table, storeId: string, shards: number): InstanceIndex {
  const partitions = Array.from({ length: shards }, (_, shard) => shardPartition(shard));
  const writers = partitions.map((partition) => new ShardWriter(table, partition));
  const feed = new Feed(table, storeId, shards);
  const partitionOf = (name: InstanceName): string => shardPartition(shardNumber(name, shards));

  async function countByState(machine: string): Promise<Map<string, number>> {
    const heads = await Promise.all(partitions.map((partition) => readHead(table, partition)));
    const totals = new Map<string, number>();
    for (const [ofMachine, state, count] of heads.flatMap(({ value }) => value.counts)) {
      if (ofMachine === machine) totals.set(state, (totals.get(state) ?? 0) + count);
    }
    return totals;
  }

  return {
    async publish(publication) {
      const writer = writers[shardNumber(publication, shards)] as ShardWriter;
      for (const piece of toPieces(publication)) await writer.write(piece);
    },

    async getInstance(machine, id) {
      const stored = await table.get(partitionOf({ machine, id }), instanceKey({ machine, id }));
      return (stored && unpack<StoredInstance>(stored).row) ?? undefined;
    },

    async lastRevision(machine, id) {
      const stored = await table.get(partitionOf({ machine, id }), instanceKey({ machine, id }));
      return stored && unpack<StoredInstance>(stored).revision;
    },

    async listInstances(machine, query) {
      if (query.states?.length === 0) return { items: [], more: false };
      const { after, limit } = query;
      const prefix = listPrefix(machine);
      const range = {
        from: after ? `${prefix}${sortableNumber(after.createdAt)}.${stem(after.id)}` : prefix,
        before: prefix + KEY_END,
        hints: listHints(query),
        pageSize: pageSizePerShard(limit + 1, shards),
      };
      const streams = partitions.map((partition) =>
        inOrder(table.scan(partition, range), listed, ({ id }) => id),
      );
      return takePage(merge(streams, comparePositions), limit, (row) => matches(row, query));
    },

    countByState,
    countLabelled: (machine, kind) => countByState(counterOf(machine, kind)),

    async listHistory(machine, id, incarnation, { afterVersion = 0, limit }) {
      const name = { machine, id };
      const range = {
        from: historyKey(name, { incarnation, version: afterVersion }) + KEY_END,
        before: historyPrefix(name, incarnation) + KEY_END,
        pageSize: limit,
      };
      return (await take(table.scan(partitionOf(name), range), limit)).map(historyRow);
    },

    async getVerdict(machine, id, requestId) {
      const stored = await table.get(partitionOf({ machine, id }), verdictKey({ machine, id }, requestId));
      return stored && unpack<StoredVerdict>(stored);
    },

    readFeed: (query) => feed.read(query),
    feedEnd: () => feed.end(),

    async expire(before, stopAt = Infinity) {
      await Promise.all(partitions.map((partition) => expireShard(table, partition, before, stopAt)));
    },
  };
}

function listed(stored: Row): InstanceRow {
  return unpack<{ row: InstanceRow }>(stored).row;
}

function historyRow(stored: Row): HistoryRow {
  const { machine: _machine, id: _id, ...row } = unpack<FeedRow>(stored);
  return row;
}

function comparePositions(left: Position, right: Position): number {
  return left.createdAt - right.createdAt || compareText(left.id, right.id);
}

function matches(row: InstanceRow, { states, labels = {}, enteredBefore, after }: InstanceQuery): boolean {
  return (
    (!states || states.some((state) => isInState(row, state))) &&
    (enteredBefore === undefined || row.enteredAt < enteredBefore) &&
    (!after || comparePositions(row, after) > 0) &&
    Object.entries(labels).every(([name, value]) => row.labels[name] === value)
  );
}
