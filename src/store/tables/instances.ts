import { counterOf } from '../counted-labels.js';
import {
  BadCursorError,
  type FeedRow,
  type HistoryRow,
  type InstanceIndex,
  type ListedVerdict,
} from '../store.js';
import { expireShard } from './expiry.js';
import { Feed } from './feed.js';
import { KEY_END } from './keys.js';
import {
  historyKey,
  historyPrefix,
  type InstanceName,
  instanceKey,
  type StoredInstance,
  shardNumber,
  shardPartition,
  VERDICT_PREFIX,
  verdictKey,
} from './layout.js';
import { Lister } from './lister.js';
import { unpack } from './payload.js';
import { toPieces } from './pieces.js';
import { readHead, ShardWriter } from './shard-writer.js';
import { take, takePage } from './streams.js';
import type { Row, Table } from './table.js';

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

    listInstances: (machine, query) => new Lister(table, partitions, machine, query).page(),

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
      if (!stored) return undefined;
      const { machine: _machine, id: _id, ...verdict } = unpack<ListedVerdict>(stored);
      return verdict;
    },

    async listVerdicts({ cursor = '0/', limit }) {
      const [, shard, after] = /^(\d+)\/([\w.]*)$/.exec(cursor) ?? [];
      const partition = partitions[Number(shard)];
      if (!partition) throw new BadCursorError('This store did not issue that cursor.');
      const range = {
        from: after ? `${after} ` : VERDICT_PREFIX,
        before: VERDICT_PREFIX + KEY_END,
        pageSize: limit + 1,
      };
      const keys: string[] = [];
      const { items, more } = await takePage(
        verdictsIn(table.scan(partition, range), keys),
        limit,
        () => true,
      );
      const next = Number(shard) + 1;
      return {
        items,
        cursor: more ? `${shard}/${keys[items.length - 1]}` : next < shards ? `${next}/` : undefined,
      };
    },

    readFeed: (query) => feed.read(query),
    feedEnd: () => feed.end(),

    async expire(before, stopAt = Infinity) {
      await Promise.all(partitions.map((partition) => expireShard(table, partition, before, stopAt)));
    },
  };
}

/** Notes each one's key in `keys`. */
async function* verdictsIn(rows: AsyncIterable<Row>, keys: string[]): AsyncGenerator<ListedVerdict> {
  for await (const row of rows) {
    keys.push(row.rowKey);
    yield unpack<ListedVerdict>(row);
  }
}

function historyRow(stored: Row): HistoryRow {
  const { machine: _machine, id: _id, ...row } = unpack<FeedRow>(stored);
  return row;
}
