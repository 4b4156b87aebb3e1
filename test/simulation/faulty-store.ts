import type { InstanceRow, Publication, Store } from '../../src/store/store.js';
import { StoreUnavailableError } from './build.js';
import { MINUTE, NOBODY, SECOND } from './clock.js';
import type { MemoryStore } from './memory-store.js';
import type { World } from './world.js';

/** Longer than the entity waits for the store, so a write can land after its sender has given up on it. */
const SLOWEST_CALL_MS = 40 * SECOND;

/** The store as the app meets it: across a network that is slow, fails, and loses answers. */
export function faultyStore(world: World, store: MemoryStore): Store {
  const { clock, random } = world;
  const earlierRows = new Map<string, InstanceRow<any>[]>();
  let downUntil = 0;

  const hop = (): number =>
    world.strikes('a store call is slow') ? random.spread(SECOND, SLOWEST_CALL_MS) : world.latency();
  const unavailable = (): Error => new StoreUnavailableError('The store cannot be reached.');

  async function arrive(method: string, args: any[]): Promise<unknown> {
    if (world.strikes('the store is down for a while'))
      downUntil = clock.now + random.spread(SECOND, 3 * MINUTE);
    if ((!world.calm && clock.now < downUntil) || world.strikes('a store call fails before it takes effect'))
      throw unavailable();
    if (/^(publish|insert|replace|delete)/.test(method)) world.note(`store ${method}`, JSON.stringify(args));
    const result = await (method === 'publish' ? publish(args[0]) : (store as any)[method](...args));
    if (world.strikes('a store call fails after it took effect')) throw unavailable();
    return result;
  }

  function remember({ machine, id, row }: Publication): void {
    if (row) earlierRows.set(`${machine}/${id}`, [...(earlierRows.get(`${machine}/${id}`) ?? []), row]);
  }

  /** It has no faults of its own: the commit that it is part of has them. */
  function publishWithCommit(publication: Publication): void {
    world.note('store publish', JSON.stringify(publication));
    remember(publication);
    void store.publish(publication);
  }

  async function publish(publication: Publication): Promise<void> {
    const { history } = publication;
    remember(publication);
    if (!world.strikes('a publication is stored in part')) return store.publish(publication);
    await store.publish({
      ...publication,
      history: history.slice(0, random.between(0, history.length)),
      verdicts: [],
    });
    throw unavailable();
  }

  /** The row as it was before the transition that started this call of the hook. */
  function staleRow(): InstanceRow | undefined {
    const { address, incarnation, step } = clock.owner.call!;
    clock.owner.readsStale = false;
    return earlierRows
      .get(`${address.machine}/${address.id}`)
      ?.findLast((row) => row.incarnation === incarnation && row.body.instance.hookStep < step);
  }

  function call(method: string, args: any[]): Promise<unknown> {
    const { owner } = clock;
    if (method === 'getInstance' && owner.readsStale) return Promise.resolve(staleRow());
    // All of a worker's first invocations wait for this read. If it took time, they would resume under one owner.
    if (args[0] === 'service' && args[1] === 'keys') {
      return arrive(method, args).catch((error) => {
        world.count('a worker could not start');
        throw error;
      });
    }
    if (method === 'publish') {
      world.expect(
        args[0].revision <= (owner.committedRevision ?? Infinity),
        1,
        () => `A flush published a change that was not committed: ${JSON.stringify(args[0])}`,
      );
    }
    return new Promise((resolve, reject) => {
      // A call that has left its worker arrives even if the worker dies.
      const serve = (): void =>
        void arrive(method, args).then(
          (result) => clock.after(hop(), () => resolve(result), owner),
          (error) => clock.after(hop(), () => reject(error), owner),
        );
      clock.after(hop(), serve, NOBODY);
    });
  }

  return new Proxy({} as Store, {
    get(_, method: string) {
      if (method === 'publisherOn')
        return (storage: unknown) => (storage === store ? publishWithCommit : undefined);
      return method in store ? (...args: unknown[]) => call(method, args) : undefined;
    },
  });
}
