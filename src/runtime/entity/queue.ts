import { findProblem, replaceProblem } from '../../core/problems.js';
import { readSpilled, type WithLookups } from './lookups.js';
import { addCleanup, type EntityState, type Queued } from './state.js';
import type { Turn } from './turn.js';

// The queue of operations that wait to be handled: `parked`, then the spilled chunks, then the spill's tail.
// A chunk is cut from the committed tail by a fixed rule, and keyed by the number of its first operation. So
// whoever writes it, however often, writes the same.

const CHUNK_OPERATIONS = 50;
const CHUNK_CHARACTERS = 32_000;

/** What an operator sends to mend an instance must not wait behind the work that is stuck. */
export function overtakes(operation: Queued): boolean {
  return (
    operation.op === 'request' &&
    ['migrate', 'retry', 'dismiss', 'reseal', 'reindex'].includes(operation.intent.kind)
  );
}

export function enqueue(state: EntityState, operation: Queued, now: number): void {
  if (overtakes(operation)) state.parked.unshift(operation);
  else if (!state.spill && !firstChunkOf(state.parked)) state.parked.push(operation);
  else {
    const spill = state.spill ?? {
      id: `${state.revision.toString(36)}-${now.toString(36)}`,
      first: 0,
      next: 0,
      tail: [],
    };
    state.spill = { ...spill, tail: [...spill.tail, operation] };
  }
}

export function queueLength({ parked, spill }: EntityState): number {
  return parked.length + (spill ? spill.next - spill.first + spill.tail.length : 0);
}

/** Undefined until there are enough to fill one. */
export function firstChunkOf(operations: readonly Queued[]): Queued[] | undefined {
  let characters = 0;
  for (const [index, operation] of operations.entries()) {
    characters += JSON.stringify(operation).length;
    if (index + 1 === CHUNK_OPERATIONS || characters >= CHUNK_CHARACTERS)
      return operations.slice(0, index + 1);
  }
  return undefined;
}

/** Takes a chunk that has been stored out of the tail, unless this batch has read the spill back. */
export function withSpilled(state: EntityState, id: string, chunk: readonly Queued[]): EntityState {
  const { spill } = state;
  if (spill?.id !== id) return state;
  return {
    ...state,
    spill: { ...spill, next: spill.next + chunk.length, tail: spill.tail.slice(chunk.length) },
  };
}

/** Fills the empty `parked` with what comes next. */
export function* refill({ state, key }: Turn): WithLookups<void> {
  const { spill } = state;
  if (!spill) return;
  if (spill.first < spill.next) {
    state.parked = yield* readSpilled(key, spill.id, spill.first);
    state.spill = { ...spill, first: spill.first + state.parked.length };
    return;
  }
  state.parked = [...spill.tail];
  state.spill = undefined;
  addCleanup(state, { kind: 'spill', id: spill.id });
}

/** Shows on the instance that its work is parked, or with no argument that it is not. */
export function showParked(state: EntityState, parked?: { cause: string; since: number }): void {
  const { instance, setback } = state;
  const earlier = instance ? findProblem(instance, 'parked') : undefined;
  if (!instance || (!earlier && !parked)) return;
  const facts = {
    kind: 'parked',
    waiting: queueLength(state) + state.early.length,
    nextTry: setback?.retryAt ?? 0,
  } as const;
  state.instance = replaceProblem(instance, earlier, parked && { ...parked, ...facts });
  state.revision++;
}
