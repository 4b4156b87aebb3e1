import { setTimeout as sleep } from 'node:timers/promises';
import { StoreUnavailableError } from '../store.js';
import { KEY_END } from './keys.js';
import { HEAD_KEY, type Head, type StoredInstance } from './layout.js';
import { unpack } from './payload.js';
import { fitTogether, MAX_WRITES, type Piece } from './pieces.js';
import { EMPTY_HEAD, NO_INSTANCE, type Plan, plan, type Seen, type Summary, summarise } from './plan.js';
import type { Table } from './table.js';

const MAX_ATTEMPTS = 40;
const CACHED_INSTANCES = 2000;

interface Waiting {
  piece: Piece;
  resolve: () => void;
  reject: (error: unknown) => void;
}

export async function readHead(table: Table, partition: string): Promise<Seen<Head>> {
  const row = await table.get(partition, HEAD_KEY);
  return row ? { value: unpack(row), etag: row.etag } : { value: EMPTY_HEAD };
}

/**
 * Writes one shard, a transaction at a time; pieces that arrive meanwhile share the next.
 * It caches what it wrote, to save reads. Every write is conditional, so a stale cache only costs a retry.
 */
export class ShardWriter {
  private queue: Waiting[] = [];
  private draining = false;
  private head?: Seen<Head>;
  private readonly instances = new Map<string, Seen<Summary>>();

  constructor(
    private readonly table: Table,
    private readonly partition: string,
  ) {}

  write(piece: Piece): Promise<void> {
    return new Promise((resolve, reject) => {
      this.queue.push({ piece, resolve, reject });
      if (!this.draining) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.draining = true;
    while (this.queue.length > 0) {
      const group = this.takeGroup();
      try {
        await this.commit(group.map(({ piece }) => piece));
        for (const { resolve } of group) resolve();
      } catch (error) {
        // Fail the queued pieces too. In an outage, each group would otherwise wait for its own timeout.
        for (const { reject } of [...group, ...this.queue.splice(0)]) reject(error);
      }
    }
    this.draining = false;
  }

  private takeGroup(): Waiting[] {
    const pieces: Piece[] = [];
    for (const { piece } of this.queue) {
      const repeats = pieces.some(({ instanceKey }) => instanceKey === piece.instanceKey);
      if (repeats || (pieces.length > 0 && !fitTogether(...pieces, piece))) break;
      pieces.push(piece);
    }
    return this.queue.splice(0, pieces.length);
  }

  private async commit(group: Piece[]): Promise<void> {
    let pieces = group;
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      const [head, instances] = await Promise.all([
        this.head ?? readHead(this.table, this.partition),
        this.readInstances(pieces),
      ]);
      const planned = plan(pieces, head, instances);
      if (planned.writes.length > MAX_WRITES + 1) {
        for (const [key, seen] of instances) this.instances.set(key, seen);
        const half = Math.ceil(pieces.length / 2);
        await this.commit(pieces.slice(0, half));
        return this.commit(pieces.slice(half));
      }
      const etags =
        planned.writes.length > 0 ? await this.table.transact(this.partition, planned.writes) : [];
      if (etags) return this.updateCache(planned, etags, head, instances);

      if (attempt > 1) await sleep(Math.random() * Math.min(10 * attempt, 200));
      this.head = await readHead(this.table, this.partition);
      // The usual cause is another worker's commit to the shard, and then only the head is stale.
      if (attempt % 3 !== 0 && this.head.etag !== head.etag) {
        for (const [key, seen] of instances) this.instances.set(key, seen);
      } else {
        pieces = await Promise.all(pieces.map((piece) => this.withoutStored(piece)));
      }
    }
    throw new StoreUnavailableError(
      `Too many workers are writing to ${this.partition} of the index at once.`,
    );
  }

  /** Reads the pieces' current rows. Cache entries are removed here, and put back if the commit succeeds. */
  private async readInstances(pieces: Piece[]): Promise<Map<string, Seen<Summary>>> {
    const entries = pieces.map(async ({ instanceKey, row }): Promise<[string, Seen<Summary>][]> => {
      if (!row) return [];
      const cached = this.instances.get(instanceKey);
      this.instances.delete(instanceKey);
      // Trust the cache only if it leads to a write. If the write is skipped, no etag would reveal a stale entry.
      if (cached && cached.value.revision < row.revision) return [[instanceKey, cached]];
      const stored = await this.table.get(this.partition, instanceKey);
      const value = stored ? summarise(unpack<StoredInstance>(stored)) : NO_INSTANCE;
      return [[instanceKey, { value, etag: stored?.etag }]];
    });
    return new Map((await Promise.all(entries)).flat());
  }

  private updateCache(
    { writes, head, summaries }: Plan,
    etags: (string | undefined)[],
    headBefore: Seen<Head>,
    instancesBefore: Map<string, Seen<Summary>>,
  ): void {
    const written = new Map(writes.map(({ key }, index) => [key, etags[index]]));
    this.head = written.has(HEAD_KEY) ? { value: head, etag: written.get(HEAD_KEY) } : headBefore;
    for (const [key, before] of instancesBefore) {
      const value = summaries.get(key);
      this.instances.set(key, value ? { value, etag: written.get(key) } : before);
    }
    for (const oldest of this.instances.keys()) {
      if (this.instances.size <= CACHED_INSTANCES) break;
      this.instances.delete(oldest);
    }
  }

  /** Drops the history and verdicts that are already stored, as they are when a publication is repeated. */
  private async withoutStored(piece: Piece): Promise<Piece> {
    const stored = new Set<string>();
    for (const prefix of new Set(piece.history.map((row) => row.prefix))) {
      const keys = piece.history.flatMap(({ key }) => (key.startsWith(prefix) ? [key] : [])).sort();
      const range = { from: keys[0] ?? prefix, before: keys.at(-1) + KEY_END, pageSize: keys.length };
      for await (const { rowKey } of this.table.scan(this.partition, range)) stored.add(rowKey);
    }
    await Promise.all(
      piece.verdicts.map(async ({ key }) => (await this.table.get(this.partition, key)) && stored.add(key)),
    );
    const isNew = ({ key }: { key: string }): boolean => !stored.has(key);
    return { ...piece, history: piece.history.filter(isNew), verdicts: piece.verdicts.filter(isNew) };
  }
}
