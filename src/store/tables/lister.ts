import { counterOf, isInState } from '../counted-labels.js';
import type { FeedRow, InstanceQuery, InstanceRow, Page } from '../store.js';
import { compareText, inOrder, KEY_END, sortableNumber, stem } from './keys.js';
import { FEED_PREFIX, feedKey, type Head, instanceKey, listPrefix, type StoredInstance } from './layout.js';
import { unpack } from './payload.js';
import { readHead } from './shard-writer.js';
import { inBatches, merge, pageSizePerShard, takePage } from './streams.js';
import type { Row, Table } from './table.js';
import { allOf, anyOf, positionsOf, type TermCursor, termCursor } from './term-cursor.js';
import { labelTerm, overflowTerm, stateTerm } from './terms.js';

type Position = NonNullable<InstanceQuery['after']>;

const FETCHES_AT_ONCE = 32;

interface Shard {
  readonly partition: string;
  /** As it was before any pointer was read. Only a query with states needs it. */
  readonly head?: Head;
}

/** Reads one page of a list. Whatever an index suggests, the row itself decides whether it matches. */
export class Lister {
  /** The position at which the page begins. */
  readonly #from: string;
  readonly #labels: [string, string][];
  readonly #hints: string[];
  readonly #pageSize: number;

  constructor(
    private readonly table: Table,
    private readonly partitions: readonly string[],
    private readonly machine: string,
    private readonly query: InstanceQuery,
  ) {
    const { after, labels = {}, enteredBefore, limit } = query;
    this.#from = after ? `${sortableNumber(after.createdAt)}.${stem(after.id)}` : '';
    this.#labels = Object.entries(labels);
    this.#hints = enteredBefore === undefined ? [] : [`entered lt '${sortableNumber(enteredBefore)}'`];
    this.#pageSize = pageSizePerShard(limit + 1, partitions.length);
  }

  async page(): Promise<Page<InstanceRow>> {
    const { states } = this.query;
    if (states?.length === 0) return { items: [], more: false };
    if (!states && this.#labels.length === 0) return this.pageOf(this.everyRow());
    const shards = await Promise.all(
      this.partitions.map(
        async (partition): Promise<Shard> => ({
          partition,
          head: states && (await readHead(this.table, partition)).value,
        }),
      ),
    );
    const page = await this.pageOf(this.pointedAt(shards));
    return states && states.length > 1 ? this.withMoved(page, shards) : page;
  }

  private pageOf(rows: AsyncIterable<Row>): Promise<Page<InstanceRow>> {
    return takePage(
      inOrder(rows, rowIn, ({ id }) => id),
      this.query.limit,
      (row) => this.matches(row),
    );
  }

  private everyRow(): AsyncIterable<Row> {
    const prefix = listPrefix(this.machine);
    const range = {
      from: prefix + this.#from,
      before: prefix + KEY_END,
      hints: this.#hints,
      pageSize: this.#pageSize,
    };
    return merge(
      this.partitions.map((partition) => this.table.scan(partition, range)),
      (left, right) => compareText(left.rowKey, right.rowKey),
    );
  }

  private async *pointedAt(shards: readonly Shard[]): AsyncGenerator<Row> {
    const prefix = listPrefix(this.machine);
    const pointers = merge(
      shards.map((shard) => this.pointersIn(shard)),
      (left, right) => compareText(left.position, right.position),
    );
    for await (const batch of inBatches(pointers, Math.min(this.query.limit + 1, FETCHES_AT_ONCE))) {
      const rows = await Promise.all(
        batch.map(({ partition, position }) => this.table.get(partition, prefix + position)),
      );
      yield* rows.filter((row) => row !== undefined);
    }
  }

  private async *pointersIn({
    partition,
    head,
  }: Shard): AsyncGenerator<{ partition: string; position: string }> {
    const { machine } = this;
    const open = (term: string, hints?: string[]): TermCursor =>
      termCursor(this.table, partition, term, { hints, pageSize: this.#pageSize });
    const conditions = this.#labels.map(([name, value]) => open(labelTerm(machine, name, value)));
    if (head) {
      const { occupied, isMost } = this.statesIn(head);
      if (occupied.length === 0) return;
      // Beside a label, states that most instances are in would cost more requests than they save.
      if (conditions.length === 0 || !isMost || this.#hints.length > 0)
        conditions.push(anyOf(occupied.map((state) => open(stateTerm(machine, state), this.#hints))));
    }
    const cursor = anyOf([allOf(conditions), open(overflowTerm(machine), this.#hints)]);
    for await (const position of positionsOf(cursor, this.#from)) yield { partition, position };
  }

  /** The wanted states that have an instance in this shard, and whether they have most of them. */
  private statesIn({ counts }: Head): { occupied: string[]; isMost: boolean } {
    const { machine, query } = this;
    const sum = (entries: Head['counts']): number => entries.reduce((total, [, , count]) => total + count, 0);
    const counters = [machine, counterOf(machine, 'also')];
    const wanted = counts.filter(
      ([counter, state]) => counters.includes(counter) && query.states?.includes(state),
    );
    return {
      occupied: [...new Set(wanted.map(([, state]) => state))],
      isMost: 2 * sum(wanted) > sum(counts.filter(([counter]) => counter === machine)),
    };
  }

  /** An instance that went from one wanted state to another between their two queries is in neither. The feed has it. */
  private async withMoved(page: Page<InstanceRow>, shards: readonly Shard[]): Promise<Page<InstanceRow>> {
    const last = page.more ? page.items.at(-1) : undefined;
    const listed = new Set(page.items.map(({ id }) => id));
    const missed = (await Promise.all(shards.map((shard) => this.movedIn(shard, listed))))
      .flat()
      .filter((row) => this.matches(row) && (!last || comparePositions(row, last) < 0));
    if (missed.length === 0) return page;
    const { items, more } = await takePage(
      [...page.items, ...missed].sort(comparePositions),
      this.query.limit,
      () => true,
    );
    return { items, more: more || page.more };
  }

  private async movedIn({ partition, head }: Shard, listed: ReadonlySet<string>): Promise<InstanceRow[]> {
    const { table, machine } = this;
    const range = {
      from: feedKey((head?.lastFeedNumber ?? 0) + 1),
      before: FEED_PREFIX + KEY_END,
      pageSize: 1000,
    };
    const ids = new Set<string>();
    for await (const stored of table.scan(partition, range)) {
      const change = unpack<FeedRow>(stored);
      const hasMoved = change.from !== null && (change.from !== change.to || change.entered !== undefined);
      if (change.machine === machine && hasMoved && !listed.has(change.id)) ids.add(change.id);
    }
    const rows = await Promise.all([...ids].map((id) => table.get(partition, instanceKey({ machine, id }))));
    return rows.flatMap((stored) => (stored && unpack<StoredInstance>(stored).row) ?? []);
  }

  private matches(row: InstanceRow): boolean {
    const { states, enteredBefore, after } = this.query;
    return (
      (!states || states.some((state) => isInState(row, state))) &&
      (enteredBefore === undefined || row.enteredAt < enteredBefore) &&
      (!after || comparePositions(row, after) > 0) &&
      this.#labels.every(([name, value]) => row.labels[name] === value)
    );
  }
}

function rowIn(stored: Row): InstanceRow {
  return unpack<{ row: InstanceRow }>(stored).row;
}

function comparePositions(left: Position, right: Position): number {
  return left.createdAt - right.createdAt || compareText(left.id, right.id);
}
