import { randomUUID } from 'node:crypto';
import { MAX_PAGE_BYTES } from '../../src/base/limits.js';
import { countedIn, isInState } from '../../src/store/counted-labels.js';
import {
  BadCursorError,
  type Counted,
  type FeedPage,
  type FeedRow,
  type HistoryQuery,
  type HistoryRow,
  type InstanceQuery,
  type InstanceRow,
  type Page,
  type Publication,
  type RecordQuery,
  type Store,
  type StoredRecord,
  type StoredVerdict,
} from '../../src/store/store.js';

const SHARDS = 3;

const copy = <Value>(value: Value): Value =>
  value === undefined ? value : JSON.parse(JSON.stringify(value));
const keyOf = (...parts: (string | number)[]): string => JSON.stringify(parts);
const byBytes = (one: string, other: string): number => Buffer.compare(Buffer.from(one), Buffer.from(other));
const byAge = (one: { createdAt: number; id: string }, other: { createdAt: number; id: string }): number =>
  one.createdAt - other.createdAt || byBytes(one.id, other.id);
function pageOf<Item>(all: Item[], limit: number): Page<Item> {
  let bytes = 0;
  const items = all.slice(0, limit).filter((item) => {
    const fits = bytes < MAX_PAGE_BYTES;
    bytes += Buffer.byteLength(JSON.stringify(item));
    return fits;
  });
  return { items: copy(items), more: all.length > items.length };
}

/** A store in memory, held to the same contract test as the real ones. As on Azure, its feed has shards. */
export class MemoryStore implements Store {
  readonly #identity = randomUUID().slice(0, 8);
  readonly #rows = new Map<string, { revision: number; row: InstanceRow | null; at: number }>();
  readonly #history = new Map<string, FeedRow>();
  /** Expired rows leave holes, so that positions stay. */
  readonly #shards: (FeedRow | undefined)[][] = Array.from({ length: SHARDS }, () => []);
  readonly #verdicts = new Map<string, StoredVerdict>();
  readonly #records = new Map<string, Map<string, StoredRecord>>();
  #writes = 0;

  /** For checks, which cannot wait. */
  peek(machine: string, id: string): InstanceRow<any> | undefined {
    return this.#rows.get(keyOf(machine, id))?.row ?? undefined;
  }

  allRows(): InstanceRow<any>[] {
    return [...this.#rows.values()].flatMap(({ row }) => row ?? []);
  }

  /** In the order in which it was stored. */
  allHistory(): FeedRow[] {
    return [...this.#history.values()];
  }

  allRecords(collection: string): StoredRecord[] {
    return [...(this.#records.get(collection)?.values() ?? [])];
  }

  async publish(publication: Publication): Promise<void> {
    const { machine, id, revision, row, history, verdicts } = copy(publication);
    const key = keyOf(machine, id);
    if (row !== undefined && revision > (this.#rows.get(key)?.revision ?? -Infinity))
      this.#rows.set(key, { revision, row, at: Date.now() });
    const shard = this.#shards[Buffer.from(key).reduce((sum, byte) => sum + byte) % SHARDS]!;
    for (const change of history) {
      const changeKey = keyOf(machine, id, change.incarnation, change.version);
      if (this.#history.has(changeKey)) continue;
      const stored = { ...change, machine, id };
      this.#history.set(changeKey, stored);
      shard.push(stored);
    }
    for (const verdict of verdicts) {
      const verdictKey = keyOf(machine, id, verdict.requestId);
      if (!this.#verdicts.has(verdictKey)) this.#verdicts.set(verdictKey, verdict);
    }
  }

  async getInstance(machine: string, id: string): Promise<InstanceRow | undefined> {
    return copy(this.peek(machine, id));
  }

  async lastRevision(machine: string, id: string): Promise<number | undefined> {
    return this.#rows.get(keyOf(machine, id))?.revision;
  }

  async listInstances(machine: string, query: InstanceQuery): Promise<Page<InstanceRow>> {
    const { states, labels = {}, enteredBefore = Infinity, after, limit } = query;
    const rows = this.allRows().filter(
      (row) =>
        row.machine === machine &&
        (states?.some((state) => isInState(row, state)) ?? true) &&
        Object.entries(labels).every(([name, value]) => row.labels[name] === value) &&
        row.enteredAt < enteredBefore &&
        (!after || byAge(row, after) > 0),
    );
    return pageOf(rows.sort(byAge), limit);
  }

  async countByState(machine: string): Promise<Map<string, number>> {
    const counts = new Map<string, number>();
    for (const { state } of this.allRows().filter((row) => row.machine === machine))
      counts.set(state, (counts.get(state) ?? 0) + 1);
    return counts;
  }

  async countLabelled(machine: string, kind: Counted): Promise<Map<string, number>> {
    const counts = new Map<string, number>();
    for (const { labels } of this.allRows().filter((row) => row.machine === machine))
      for (const state of countedIn(labels, kind)) counts.set(state, (counts.get(state) ?? 0) + 1);
    return counts;
  }

  async listHistory(machine: string, id: string, life: string, query: HistoryQuery): Promise<HistoryRow[]> {
    return this.allHistory()
      .filter((row) => row.machine === machine && row.id === id && row.incarnation === life)
      .filter(({ version }) => version > (query.afterVersion ?? 0))
      .sort((one, other) => one.version - other.version)
      .slice(0, query.limit)
      .map(({ machine: _machine, id: _id, ...row }) => row);
  }

  async getVerdict(machine: string, id: string, requestId: string): Promise<StoredVerdict | undefined> {
    return copy(this.#verdicts.get(keyOf(machine, id, requestId)));
  }

  async listVerdicts({ cursor = '', limit }: { cursor?: string; limit: number }) {
    const keys = [...this.#verdicts.keys()].filter((key) => key > cursor).sort();
    const items = keys.slice(0, limit).map((key) => {
      const [machine, id] = JSON.parse(key);
      return { ...copy(this.#verdicts.get(key)!), machine, id };
    });
    return { items, cursor: keys.length > limit ? keys[limit - 1] : undefined };
  }

  async readFeed(query: { cursor?: string; limit: number }): Promise<FeedPage> {
    const positions = this.#positionsIn(query.cursor ?? this.#cursorAt(this.#shards.map(() => 0)));
    const items: FeedRow[] = [];
    const places: FeedPage['positions'] = [];
    for (const [number, shard] of this.#shards.entries()) {
      while (items.length < query.limit && positions[number]! < shard.length) {
        const row = shard[positions[number]!++];
        if (!row) continue;
        items.push({ ...row });
        places.push([number, positions[number]!]);
      }
    }
    return { items, positions: places, cursor: this.#cursorAt(positions) };
  }

  async feedEnd(): Promise<string> {
    return this.#cursorAt(this.#shards.map(({ length }) => length));
  }

  async expire({ verdicts, history = -Infinity }: { verdicts: number; history?: number }): Promise<void> {
    for (const [key, { at }] of this.#verdicts) if (at < verdicts) this.#verdicts.delete(key);
    for (const [key, { at, row }] of this.#rows) if (!row && at < verdicts) this.#rows.delete(key);
    for (const [key, { at }] of this.#history) if (at < history) this.#history.delete(key);
    for (const shard of this.#shards)
      for (const [position, row] of shard.entries()) if (row && row.at < history) shard[position] = undefined;
  }

  async getRecord(collection: string, key: string): Promise<StoredRecord | undefined> {
    return copy(this.#records.get(collection)?.get(key));
  }

  async insertRecord(collection: string, key: string, value: unknown): Promise<boolean> {
    return !this.#records.get(collection)?.has(key) && this.#put(collection, key, value);
  }

  async replaceRecord(collection: string, key: string, value: unknown, etag: string): Promise<boolean> {
    return this.#records.get(collection)?.get(key)?.etag === etag && this.#put(collection, key, value);
  }

  async deleteRecord(collection: string, key: string, etag?: string): Promise<boolean> {
    const records = this.#records.get(collection);
    return (etag === undefined || records?.get(key)?.etag === etag) && (records?.delete(key) ?? false);
  }

  async listRecords(
    collection: string,
    { prefix = '', after, limit }: RecordQuery,
  ): Promise<Page<StoredRecord>> {
    const records = this.allRecords(collection)
      .filter(({ key }) => key.startsWith(prefix) && (after === undefined || byBytes(key, after) > 0))
      .sort((one, other) => byBytes(one.key, other.key));
    return pageOf(records, limit);
  }

  async listCollections(): Promise<string[]> {
    return [...this.#records].flatMap(([name, { size }]) => (size > 0 ? [name] : [])).sort(byBytes);
  }

  async ping(): Promise<void> {}

  async close(): Promise<void> {}

  #put(collection: string, key: string, value: unknown): true {
    const records = this.#records.get(collection) ?? new Map();
    this.#records.set(collection, records.set(key, { key, value: copy(value), etag: `e${++this.#writes}` }));
    return true;
  }

  #cursorAt(positions: number[]): string {
    return [this.#identity, ...positions].join('-');
  }

  #positionsIn(cursor: string): number[] {
    const positions = cursor.split('-').slice(1).map(Number);
    if (positions.length === SHARDS && this.#cursorAt(positions) === cursor) return positions;
    throw new BadCursorError('This cursor was not issued by this store.');
  }
}
