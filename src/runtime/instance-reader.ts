import { z } from 'zod';
import { mapLimited } from '../base/map-limited.js';
import type { Address } from '../core/index.js';
import { type Pass, runPass } from '../store/passes.js';
import type { HistoryQuery, HistoryRow, InstanceQuery, Page } from '../store/store.js';
import { entityKey, idFault } from './address.js';
import { CLAIMS, claimKey, ownerOf } from './claims.js';
import { fromRow, type Instance, isChildOf, PARENT_LABEL } from './instance.js';
import type { Runtime } from './runtime.js';
import { noSuchInstance, noSuchMachine } from './verdict.js';
import { instanceTopic } from './waiters.js';

const SCAN_PAGE_SIZE = 500;
const PASS_PAGE_SIZE = 100;
const VISITS_AT_ONCE = 25;

const positionSchema = z.object({ createdAt: z.number(), id: z.string() });

/** Reads one machine's instances from the index, which shows every acknowledged write. */
export class InstanceReader<State extends string = string, Data = unknown> {
  constructor(
    protected readonly runtime: Runtime,
    readonly machine: string,
  ) {}

  async find(id: string): Promise<Instance<State, Data> | undefined> {
    const row = idFault(id) ? undefined : await this.runtime.store.getInstance(this.machine, id);
    return row && (fromRow(row) as Instance<State, Data>);
  }

  /** Throws a 404 `Problem` if there is none. */
  async get(id: string): Promise<Instance<State, Data>> {
    const instance = await this.find(id);
    if (instance) return instance;
    const isKnown = await this.runtime.machines.find(this.machine);
    throw isKnown ? noSuchInstance(this.address(id)) : noSuchMachine(this.machine);
  }

  /** The instance that holds one of the machine's `unique` values. */
  async findUnique(kind: string, value: string): Promise<Instance<State, Data> | undefined> {
    const claim = await this.runtime.store.getRecord(CLAIMS, claimKey(this.machine, kind, value));
    const owner = claim && (await this.find(ownerOf(claim).id));
    const machine = owner && (await this.runtime.machines.find(this.machine, owner.machineVersion));
    // A claim is taken before its step is stored, so the owner may not hold the value yet.
    return machine?.options.unique?.(owner?.data as object)[kind] === value ? owner : undefined;
  }

  /** A page is bounded in bytes too, so it can be short with `more` to come. */
  async list(query: InstanceQuery): Promise<Page<Instance<State, Data>>> {
    const isWanted = await this.ownChildrenOnly(query.labels?.[PARENT_LABEL]);
    for (let { after } = query; ; ) {
      const page = await this.runtime.store.listInstances(this.machine, { ...query, after });
      const items = page.items.map(fromRow).filter(isWanted) as Instance<State, Data>[];
      if (items.length > 0 || !page.more) return { items, more: page.more };
      after = page.items.at(-1);
    }
  }

  /** Every match, oldest first, read a page at a time. */
  async *scan(query: Omit<InstanceQuery, 'limit'> = {}): AsyncGenerator<Instance<State, Data>> {
    for (let { after } = query, more = true; more; ) {
      const page = await this.list({ ...query, after, limit: SCAN_PAGE_SIZE });
      yield* page.items;
      after = page.items.at(-1);
      more = page.more;
    }
  }

  /** Visits every match over as many runs of a schedule as it takes, for `budgetMs` in each. `name` is unique in the app. */
  pass(
    { name, budgetMs, ...query }: Pick<Pass, 'name' | 'budgetMs'> & Omit<InstanceQuery, 'limit' | 'after'>,
    visit: (instance: Instance<State, Data>) => Promise<unknown>,
  ): Promise<void> {
    return runPass(this.runtime.store, {
      name,
      budgetMs,
      page: async (cursor) => {
        const after = cursor === undefined ? undefined : positionSchema.parse(JSON.parse(cursor));
        const { items, more } = await this.list({ ...query, after, limit: PASS_PAGE_SIZE });
        await mapLimited(VISITS_AT_ONCE, items, visit);
        const last = more ? items.at(-1) : undefined;
        return last && JSON.stringify({ createdAt: last.createdAt, id: last.id });
      },
    });
  }

  countByState(): Promise<Map<string, number>> {
    return this.runtime.store.countByState(this.machine);
  }

  /** How many instances are in each state, as a leaf or as a parent. An instance can count in several. */
  async countActive(): Promise<{ counts: Map<string, number>; total: number }> {
    const { store } = this.runtime;
    const [counts, others] = await Promise.all([
      store.countByState(this.machine),
      store.countLabelled(this.machine, 'also'),
    ]);
    const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
    for (const [state, count] of others) counts.set(state, (counts.get(state) ?? 0) + count);
    return { counts, total };
  }

  /** The same for the instances that have a problem. */
  async countProblems(): Promise<{ counts: Map<string, number>; total: number }> {
    const counts = await this.runtime.store.countLabelled(this.machine, 'problems');
    const total = counts.get('') ?? 0;
    counts.delete('');
    return { counts, total };
  }

  history(
    { id, incarnation }: Pick<Instance, 'id' | 'incarnation'>,
    query: HistoryQuery,
  ): Promise<HistoryRow[]> {
    return this.runtime.store.listHistory(this.machine, id, incarnation, query);
  }

  /** The instance as soon as `until` holds, or as it is when the time runs out. A 404 `Problem` if it is gone. */
  async waitFor(
    id: string,
    until: (instance: Instance<State, Data>) => boolean | Promise<boolean>,
    timeoutMs: number,
    signal?: AbortSignal,
  ): Promise<Instance<State, Data>> {
    const reached = await this.runtime.waiters.waitFor({
      topic: instanceTopic(entityKey(this.address(id))),
      check: async () => {
        const instance = await this.get(id);
        return (await until(instance)) ? instance : undefined;
      },
      timeoutMs,
      longestPauseMs: 1000,
      signal,
    });
    return reached ?? this.get(id);
  }

  /** An instance does not inherit the children of an earlier one with its id. Those of a deleted one are all listed. */
  private async ownChildrenOnly(address: string | undefined): Promise<(child: Instance) => boolean> {
    const [machine = '', id = ''] = address?.split('/') ?? [];
    const parent = await new InstanceReader(this.runtime, machine).find(id);
    return (child) => !parent || isChildOf(child, parent);
  }

  protected address(id: string): Address {
    return { machine: this.machine, id };
  }
}
