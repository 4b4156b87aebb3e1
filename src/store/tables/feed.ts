import { BadCursorError, type FeedPage, type FeedRow } from '../store.js';
import { KEY_END } from './keys.js';
import { FEED_PREFIX, feedKey, feedNumber, shardPartition } from './layout.js';
import { unpack } from './payload.js';
import { readHead } from './shard-writer.js';
import { merge, pageSizePerShard, take } from './streams.js';
import type { Table } from './table.js';

interface Numbered {
  shard: number;
  number: number;
  row: FeedRow;
}

/** Tables has no order of commits, so each shard numbers its rows, and a cursor holds a number for each. */
export class Feed {
  private readonly start: number[];

  constructor(
    private readonly table: Table,
    private readonly storeId: string,
    shards: number,
  ) {
    this.start = Array(shards).fill(0);
  }

  async read(query: { cursor?: string; limit: number }): Promise<FeedPage> {
    const numbers = query.cursor === undefined ? [...this.start] : this.parse(query.cursor);
    const pageSize = pageSizePerShard(query.limit, numbers.length);
    const streams = numbers.map((after, shard) => this.rowsOf(shard, after, pageSize));
    const taken = await take(
      merge(streams, (left, right) => left.row.at - right.row.at),
      query.limit,
    );
    for (const { shard, number } of taken) numbers[shard] = number;
    return {
      items: taken.map(({ row }) => row),
      positions: taken.map(({ shard, number }) => [shard, number]),
      cursor: this.format(numbers),
    };
  }

  async end(): Promise<string> {
    const heads = await Promise.all(
      this.start.map((_, shard) => readHead(this.table, shardPartition(shard))),
    );
    return this.format(heads.map(({ value }) => value.lastFeedNumber));
  }

  private async *rowsOf(shard: number, after: number, pageSize: number): AsyncGenerator<Numbered> {
    const range = { from: feedKey(after + 1), before: FEED_PREFIX + KEY_END, pageSize };
    for await (const row of this.table.scan(shardPartition(shard), range)) {
      yield { shard, number: feedNumber(row.rowKey), row: unpack(row) };
    }
  }

  private format(numbers: number[]): string {
    return [this.storeId, ...numbers].join('-');
  }

  private parse(cursor: string): number[] {
    const [storeId, ...numbers] = cursor.split('-');
    const wellFormed =
      numbers.length === this.start.length && numbers.every((part) => /^\d{1,15}$/.test(part));
    if (storeId !== this.storeId || !wellFormed)
      throw new BadCursorError('This store did not issue that cursor.');
    return numbers.map(Number);
  }
}
