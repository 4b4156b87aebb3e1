import pLimit from 'p-limit';
import { z } from 'zod';
import { PROBLEM_LABEL } from '../../runtime/instance.js';
import type { InstanceIndex, InstanceRow } from '../../store/store.js';

/** Of one machine. It bounds the memory that a listing takes, and the time of the first search. */
const MAX_ENTRIES = 200_000;
const PAGE_SIZE = 1000;
/** With more changes than this to catch up on, reading a machine afresh is cheaper. */
const MOST_CHANGES = 2000;
const READS_AT_ONCE = 16;
/** A listing is dropped at this age, which frees its memory and picks up changes that left no history. */
const LIFETIME_MS = 10 * 60_000;

/** They are read afresh for each request. */
const MAX_WITH_PROBLEMS = 20_000;

export interface Entry
  extends Pick<InstanceRow, 'id' | 'incarnation' | 'state' | 'createdAt' | 'enteredAt' | 'labels'> {
  readonly updatedAt: number;
}

const bodySchema = z.object({ instance: z.object({ updatedAt: z.number() }) });

export interface Listing {
  readonly machine: string;
  /** By id. */
  readonly entries: Map<string, Entry>;
  complete: boolean;
}

/**
 * A line for each instance of the machines that someone is looking at. The store can neither search
 * nor sort, and a page asks every few seconds, so each machine is read once and then follows the feed.
 */
export class Directory {
  readonly #listings = new Map<string, Listing>();
  readonly #expiries = new Map<string, NodeJS.Timeout>();
  readonly #inTurn = pLimit(1);
  #cursor = '';

  constructor(
    private readonly store: InstanceIndex,
    private readonly maxEntries = MAX_ENTRIES,
  ) {}

  async listing(machine: string): Promise<Listing> {
    return (await this.listings([machine]))[0] as Listing;
  }

  /** They show every change that was acknowledged before the call. */
  listings(machines: readonly string[]): Promise<Listing[]> {
    return this.#inTurn(async () => {
      if (this.#listings.size > 0) await this.catchUp();
      if (this.#listings.size === 0) this.#cursor = await this.store.feedEnd();
      const listings: Listing[] = [];
      for (const machine of machines)
        listings.push(this.#listings.get(machine) ?? (await this.load(machine)));
      return listings;
    });
  }

  /** A hook's failure leaves no history at first, so the feed cannot tell which instances have a problem. */
  withProblems(machine: string): Promise<Listing> {
    return this.read(machine, MAX_WITH_PROBLEMS, { [PROBLEM_LABEL]: 'true' });
  }

  private async read(machine: string, most: number, labels?: Record<string, string>): Promise<Listing> {
    const listing: Listing = { machine, entries: new Map(), complete: true };
    for (let after: InstanceRow | undefined, more = true; more && listing.complete; ) {
      const page = await this.store.listInstances(machine, { labels, after, limit: PAGE_SIZE });
      for (const row of page.items) put(listing, row, most);
      [after, more] = [page.items.at(-1), page.more];
      // An embedded store answers without yielding, and timers and other requests must not wait for the scan.
      await new Promise(setImmediate);
    }
    return listing;
  }

  private async load(machine: string): Promise<Listing> {
    const listing = await this.read(machine, this.maxEntries);
    this.#listings.set(machine, listing);
    clearTimeout(this.#expiries.get(machine));
    this.#expiries.set(machine, setTimeout(() => this.#listings.delete(machine), LIFETIME_MS).unref());
    return listing;
  }

  private async catchUp(): Promise<void> {
    const { items, cursor } = await this.store.readFeed({ cursor: this.#cursor, limit: MOST_CHANGES });
    if (items.length === MOST_CHANGES) return this.#listings.clear();
    const changed = new Map(items.map(({ machine, id }) => [`${machine}/${id}`, { machine, id }]));
    const limited = pLimit(READS_AT_ONCE);
    await Promise.all(
      [...changed.values()].map(({ machine, id }) => limited(() => this.reread(machine, id))),
    );
    this.#cursor = cursor;
  }

  private async reread(machine: string, id: string): Promise<void> {
    const listing = this.#listings.get(machine);
    if (!listing) return;
    const row = await this.store.getInstance(machine, id);
    if (row) put(listing, row, this.maxEntries);
    else listing.entries.delete(id);
  }
}

function put(
  listing: Listing,
  { id, incarnation, state, createdAt, enteredAt, labels, body }: InstanceRow,
  most: number,
): void {
  const updatedAt = bodySchema.safeParse(body).data?.instance.updatedAt ?? enteredAt;
  if (listing.entries.size >= most && !listing.entries.has(id)) listing.complete = false;
  else listing.entries.set(id, { id, incarnation, state, createdAt, enteredAt, updatedAt, labels });
}
