import type { Signal } from '../../../src/host/engine/entity-batch.js';
import type { EntityState } from '../../../src/runtime/entity/state.js';
import type { Workers } from '../workers.js';
import type { World } from '../world.js';
import type { Queues } from './queues.js';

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
}

/** Runs entities as Microsoft's engine does on its worst day: signals leave first, and the commit may not follow. */
export class Entities {
  readonly all = new Map<string, Entity>();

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
    this.onCommit({ before, after: entity.state, batch });
  }

  async #invoke({ key, json, state }: Entity, batch: Signal[]): Promise<BatchResult | undefined> {
    const trigger = JSON.stringify({
      self: { name: 'instance', key },
      exists: json !== undefined,
      state: json,
      batch: batch.map(({ operation, input }) => ({ name: operation, input, isSignal: true })),
    });
    const owner = { committedRevision: state?.revision ?? -1 };
    const answer = await this.workers.run((app) => app.invoke('instance', { json: trigger }), owner);
    if (!answer) return undefined;
    const result: BatchResult = JSON.parse(answer.json!);
    const thrown = result.results.findIndex(({ isError }) => isError);
    this.world.expect(thrown < 0, 1, () => `An operation threw, and so was lost: ${batch[thrown]?.input}`);
    for (const { target, name, input } of result.signals)
      this.signal({ entity: `@${target.name}@${target.key}`, operation: name, input });
    return result;
  }
}
