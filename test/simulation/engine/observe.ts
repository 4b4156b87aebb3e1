import { hookAt } from '../../../src/core/hook-runs.js';
import type { Operation } from '../../../src/runtime/operations.js';
import type { World } from '../world.js';
import type { Commit } from './entities.js';

/** Counts the hard cases as entities meet them. */
export function observeCommits(world: World): (commit: Commit) => void {
  const handled = new Set<string>();

  return ({ before, after, batch }) => {
    const operations: Operation[] = batch.map(({ input }) => JSON.parse(JSON.parse(input!).json));
    const flushAt = operations.findIndex(({ op }) => op === 'flush');
    const grew = (list: 'parked' | 'early'): boolean =>
      (after?.[list].length ?? 0) > (before?.[list].length ?? 0);

    if (flushAt > 0 && before?.revision !== after?.revision)
      world.count('a flush shared its batch with uncommitted operations');
    if (flushAt >= 0 && after?.setback && after.published < (before?.revision ?? 0))
      world.count('a flush failed and kept its outbox');
    if (grew('parked')) world.count('an operation was parked');
    if ((after?.spill?.next ?? 0) > (before?.spill?.next ?? 0))
      world.count('a queue was spilled to the store');
    if (grew('early')) world.count('a message overtook its predecessor');
    if (before && after && after.lastSent.length < before.lastSent.length)
      world.count('a sender forgot a destination');
    if (before?.deletedAt != null && !after) world.count('a tombstone expired');
    if (before?.deletedAt != null && after?.instance) world.count('an id was used again');

    for (const operation of operations) {
      if (operation.op === 'audit' && !before?.claims.includes(operation.claim))
        world.count('an orphaned claim was freed');
      if (operation.op === 'result' && !(before?.instance && hookAt(before.instance, operation.step)))
        world.count('a stale hook result reached its entity');
      if (operation.op !== 'request' || !handled.has(`${batch[0]!.entity} ${operation.id}`)) continue;
      if (!before?.recent.some(({ id }) => id === operation.id))
        world.count('a request returned after the entity had forgotten it');
      if (operation.intent.kind === 'create' && !before?.instance)
        world.count('a create returned after its instance was deleted');
    }
    for (const { id } of after?.recent ?? []) handled.add(`${batch[0]!.entity} ${id}`);
  };
}
