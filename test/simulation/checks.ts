import { isDeepStrictEqual } from 'node:util';
import type { EntityState } from '../../src/runtime/entity/state.js';
import type { FeedRow } from '../../src/store/store.js';
import type { MemoryStore } from './memory-store.js';
import type { Stage } from './workloads/workload.js';

// What has to hold for every machine, whatever the workload.

/** For an entity at rest, apart from its instance and its recent destinations. */
const LARGEST_OVERHEAD_BYTES = 2000;

/** The history of each incarnation, in the order in which it was stored. */
export function livesIn(store: MemoryStore): FeedRow[][] {
  const lives = new Map<string, FeedRow[]>();
  for (const row of store.allHistory()) {
    const key = `${row.machine}/${row.id}/${row.incarnation}`;
    lives.set(key, [...(lives.get(key) ?? []), row]);
  }
  return [...lives.values()];
}

/** What an entity has yet to do, if anything. */
export function unfinished(state: EntityState, now: number): string | undefined {
  const lists = ['history', 'verdicts', 'messages', 'releases', 'early', 'parked'] as const;
  if (state.revision !== state.published) return 'index row';
  if (state.spill ?? state.cleanups) return 'spill or clean-up';
  if (state.instance?.problems?.some(({ kind }) => kind === 'parked')) return 'parked work';
  if (state.instance?.hook) return 'hook';
  const hasFailed = state.instance?.problems?.some(({ kind }) => kind === 'timeout');
  if (!hasFailed && (state.instance?.deadline ?? Infinity) < now) return 'timeout';
  return lists.find((list) => state[list].length > 0);
}

export function checkHistory({ world, store }: Stage): void {
  for (const rows of livesIn(store)) {
    const { machine, id, incarnation } = rows[0]!;
    const broken = rows.find(
      (row, index) => row.version !== index + 1 || row.from !== (rows[index - 1]?.to ?? null),
    );
    world.expect(!broken, 1, () => `The history has a gap or a fork before ${JSON.stringify(broken)}`);
    const last = rows.at(-1)!;
    const instance = store.peek(machine, id)?.body.instance;
    const agrees =
      instance?.incarnation === incarnation
        ? instance.version === last.version && instance.state === last.to
        : last.to === null;
    world.expect(agrees, 1, () => `The history of ${machine}/${id} ends early, at ${JSON.stringify(last)}`);
  }
}

export function checkIndex({ world, store, entities }: Stage): void {
  const instances = entities.states().flatMap(({ instance }) => instance ?? []);
  for (const instance of instances) {
    const { machine, id, data } = instance;
    const same = isDeepStrictEqual(store.peek(machine, id)?.body.instance, {
      ...instance,
      data: JSON.parse(data),
    });
    world.expect(same, 5, () => `The index does not show ${machine}/${id} as its entity has it`);
  }
  world.expect(
    store.allRows().length === instances.length,
    5,
    () => 'The index shows an instance that is gone',
  );
}

export function checkSizes({ world, entities }: Stage): void {
  for (const { instance: _, lastSent: __, ...rest } of entities.states()) {
    const json = JSON.stringify(rest);
    world.expect(json.length <= LARGEST_OVERHEAD_BYTES, 6, () => `An entity at rest keeps too much: ${json}`);
  }
}

/** Every unique value that an instance holds is claimed for it, and so for no other. */
export function checkClaims({ world, store, entities }: Stage): void {
  const owners = new Map(store.allRecords('claims').map(({ key, value }) => [key, (value as any).owner.id]));
  for (const { address, claims } of entities.states()) {
    const lost = claims.find((claim) => owners.get(claim) !== address.id);
    world.expect(
      !lost,
      'unique',
      () => `${address.id} holds ${lost}, which is claimed by ${owners.get(lost!)}`,
    );
  }
}

/** After a day, and its full sweep. */
export function checkLeftovers({ world, store, entities }: Stage): void {
  const ghost = entities.states().find(({ instance }) => !instance);
  world.expect(!ghost, 6, () => `An entity outlives its instance: ${JSON.stringify(ghost)}`);
  const held = entities.states().flatMap(({ claims }) => claims);
  const orphan = store.allRecords('claims').find(({ key }) => !held.includes(key));
  world.expect(!orphan, 'unique', () => `A claim was never freed: ${JSON.stringify(orphan)}`);
}
