import { MAX_PAGE_BYTES } from '../../base/limits.js';
import type { Page } from '../store.js';

/** Interleaves streams by their next items. Each stream keeps its own order. */
export async function* merge<Item>(
  streams: AsyncIterator<Item>[],
  compare: (left: Item, right: Item) => number,
): AsyncGenerator<Item> {
  const started = await Promise.all(streams.map(async (stream) => ({ stream, next: await stream.next() })));
  const fronts = started.flatMap(({ stream, next }) => (next.done ? [] : [{ stream, item: next.value }]));
  while (fronts.length > 0) {
    const first = fronts.reduce((best, front) => (compare(front.item, best.item) < 0 ? front : best));
    yield first.item;
    const next = await first.stream.next();
    if (next.done) fronts.splice(fronts.indexOf(first), 1);
    else first.item = next.value;
  }
}

export async function take<Item>(
  stream: AsyncIterable<Item>,
  limit: number,
  wanted: (item: Item) => boolean = () => true,
): Promise<Item[]> {
  const items: Item[] = [];
  if (limit <= 0) return items;
  for await (const item of stream) if (wanted(item) && items.push(item) >= limit) break;
  return items;
}

export async function* inBatches<Item>(stream: AsyncIterable<Item>, size: number): AsyncGenerator<Item[]> {
  const batch: Item[] = [];
  for await (const item of stream) if (batch.push(item) === size) yield batch.splice(0);
  if (batch.length > 0) yield batch;
}

export async function takePage<Item>(
  stream: AsyncIterable<Item> | Iterable<Item>,
  limit: number,
  wanted: (item: Item) => boolean,
): Promise<Page<Item>> {
  const items: Item[] = [];
  let bytes = 0;
  for await (const item of stream) {
    if (!wanted(item)) continue;
    if (items.length >= limit || bytes >= MAX_PAGE_BYTES) return { items, more: true };
    items.push(item);
    bytes += Buffer.byteLength(JSON.stringify(item));
  }
  return { items, more: false };
}

/** Rows to ask of each shard, so that one request to each usually fills a merged page of `limit`. */
export function pageSizePerShard(limit: number, shards: number): number {
  return Math.min(limit + 1, Math.ceil((1.5 * limit) / shards) + 10);
}
