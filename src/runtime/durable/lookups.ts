import { withinTime } from '../../base/time-limit.js';
import { takeClaim } from '../claims.js';
import type { Lookup, WithLookups } from '../entity/lookups.js';
import type { Runtime } from '../runtime.js';
import { readChunk } from './spill.js';

/** A function that times out consumes its whole batch, so nothing in the entity may wait for long. */
const IO_LIMIT_MS = 15_000;

export function withinIoLimit<T>(what: string, work: Promise<T>): Promise<T> {
  return withinTime(IO_LIMIT_MS, what, work);
}

/** Runs one of the entity's pure computations, answering its look-ups from the catalog and the store. */
export async function answerLookups<Result>(
  runtime: Runtime,
  computation: WithLookups<Result>,
): Promise<Result> {
  let next = computation.next();
  while (!next.done) {
    next = await answer(runtime, next.value).then(
      (value) => computation.next(value),
      (error: unknown) => computation.throw(error),
    );
  }
  return next.value;
}

async function answer({ machines, store }: Runtime, lookup: Lookup): Promise<unknown> {
  switch (lookup.kind) {
    case 'machine':
      return withinIoLimit('Loading a definition', machines.find(lookup.name, lookup.version));
    case 'verdicts': {
      const reads = lookup.requests.map(({ to, id }) => store.getVerdict(to.machine, to.id, id));
      return (await withinIoLimit('Looking up a verdict', Promise.all(reads))).map(Boolean);
    }
    case 'revision':
      return withinIoLimit(
        'Reading the index',
        store.lastRevision(lookup.address.machine, lookup.address.id),
      );
    case 'admission':
      return withinIoLimit('Checking the definition', machines.admit(lookup.address, lookup.version));
    case 'spilled':
      return withinIoLimit(
        'Reading parked operations',
        readChunk(store, lookup.key, lookup.id, lookup.first),
      );
    case 'claim':
      return withinIoLimit(
        'Claiming a unique value',
        takeClaim(store, lookup.key, lookup.owner, lookup.revision),
      );
  }
}
