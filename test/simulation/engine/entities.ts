import type { Signal } from '../../../src/host/engine/entity-batch.js';
import type { EntityState } from '../../../src/runtime/entity/state.js';
import { SHARED_COMMIT } from '../../../src/store/shared-commit.js';
import type { MemoryStore } from '../memory-store.js';
import type { Workers } from '../workers.js';
import type { World } from '../world.js';
import type { Queues } from './queues.js';
import { SimulatedCommit } from './shared-commit.js';

const LARGEST_BATCH = 50;
const CREATE = String.raw`\"kind\":\"create\"`;

export interface Entity {
  readonly key: string;
  /** As stored. Undefined if the entity does not exist. */
  json?: string;
  state?: EntityState;
  /** What a lagging read would give. */
  earlier?: EntityState;
  touchedAt: number;
  readonly inbox: Signal[];
  locked: boolean;
}

export interface Commit {
  readonly before: EntityState | undefined;
  readonly after: EntityState | undefined;
  readonly batch: readonly Signal[];
}

interface BatchResult {
  entityExists: boolean;
  entityState?: string;
  results: { isError: boolean }[];
  signals: { target: { name: string; key: string }; name: string; input: string }[];
  commit?: SimulatedCommit;
}

/** With this, a batch's signals, orchestrations and publication are committed with it or not at all. */
export interface Sharing {
  readonly store: MemoryStore;
  start(name: string, id: string, input: string): void;
}

/** Runs entities as Microsoft's engine does on its worst day: signals leave first, and the commit may not follow. */
export class Entities {
  readonly all = new Map<string, Entity>();
  sharing: Sharing | undefined;

  constructor(
    private readonly world: World,
    private readonly workers: Workers,
    private readonly queues: Queues,
    private readonly onCommit: (commit: Commit) => void,
  ) {}

  signal(signal: Signal): void {
    this.world.note(`signal ${signal.entity}`, signal.input ?? '');
    const arrive = (): void => this.#arrive(signal);
    this.queues.send(arrive);
    if (signal.input?.includes(CREATE) && this.world.strikes('a create is repeated late'))
      this.queues.sendBack(arrive);
  }

  states(): EntityState[] {
    return [...this.all.values()].flatMap(({ state }) => state ?? []);
  }

  #arrive(signal: Signal): void {
    const key = signal.entity.slice(signal.entity.indexOf('@', 1) + 1);
    const entity = this.all.get(key) ?? { key, touchedAt: 0, inbox: [], locked: false };
    this.all.set(key, entity);
    entity.inbox.push(signal);
    this.#poll(entity);
  }

  #poll(entity: Entity): void {
    if (entity.locked || entity.inbox.length === 0) return;
    entity.locked = true;
    this.queues.after(this.world.random.spread(1, 60), async () => {
      await this.#runBatch(entity);
      entity.locked = false;
      this.#poll(entity);
    });
  }

  async #runBatch(entity: Entity): Promise<void> {
    const { world, queues } = this;
    const { inbox, state: before } = entity;
    if (inbox.length > 1 && world.strikes('a batch is reordered')) inbox.reverse();
    const batch = inbox.splice(0, LARGEST_BATCH);

    if (world.strikes('an entity runs on two workers at once')) {
      // The worker has lost its lease and does not know. It works on, beside its successor, but cannot commit.
      queues.after(0, () => this.#invoke({ ...entity, state: before }, batch));
      await world.clock.sleep(world.latency());
      inbox.push(...batch);
      return;
    }
    const result = await this.#invoke(entity, batch);
    await world.clock.sleep(world.latency());
    if (!result || world.strikes('an entity crashes before its commit')) {
      for (const signal of batch) queues.sendBack(() => this.#arrive(signal));
      return;
    }
    entity.earlier = before;
    entity.json = result.entityExists ? result.entityState : undefined;
    entity.state = entity.json === undefined ? undefined : JSON.parse(entity.json);
    entity.touchedAt = world.clock.now;
    world.note(`commit ${entity.key} [${batch.map(({ operation }) => operation)}]`, entity.json ?? 'gone');
    if (result.commit) this.#complete(result, result.commit);
    this.onCommit({ before, after: entity.state, batch });
  }

  #complete(result: BatchResult, { writes, starts, followers }: SimulatedCommit): void {
    if (writes.length > 0) this.world.count("a publication shared its entity's commit");
    for (const write of writes) write();
    for (const start of starts) this.sharing!.start(...start);
    this.#send(result);
    for (const follower of followers) void this.workers.run(follower);
  }

  #send({ signals }: BatchResult): void {
    for (const { target, name, input } of signals)
      this.signal({ entity: `@${target.name}@${target.key}`, operation: name, input });
  }

  async #invoke({ key, json, state }: Entity, batch: Signal[]): Promise<BatchResult | undefined> {
    const trigger = {
      self: { name: 'instance', key },
      exists: json !== undefined,
      state: json,
      batch: batch.map(({ operation, input }) => ({ name: operation, input, isSignal: true })),
    };
    const owner = { committedRevision: state?.revision ?? -1 };
    const commit = this.sharing && new SimulatedCommit(this.sharing.store, batch.length);
    const result = await this.workers.run<BatchResult>(
      async (app) =>
        commit
          ? ((await app.call('instance', trigger, { [SHARED_COMMIT]: commit })) as BatchResult)
          : JSON.parse((await app.invoke('instance', { json: JSON.stringify(trigger) }))!.json!),
      owner,
    );
    if (!result) return undefined;
    const thrown = result.results.findIndex(({ isError }) => isError);
    this.world.expect(thrown < 0, 1, () => `An operation threw, and so was lost: ${batch[thrown]?.input}`);
    if (!commit) this.#send(result);
    return { ...result, commit };
  }
}
