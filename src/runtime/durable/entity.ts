import { type EntityContext, EntityId } from 'durable-functions';
import { messageOf } from '../../base/errors.js';
import { canVanish, isHookOverdue, needsFlush, noteSetback } from '../entity/agenda.js';
import { handleRequest } from '../entity/requests.js';
import { handleDeadline, handleHookResult } from '../entity/results.js';
import { type EntityState, entityStateSchema, freshState } from '../entity/state.js';
import type { Turn } from '../entity/turn.js';
import { ENTITY_NAME, type Operation, unwrap, wrap } from '../operations.js';
import type { Runtime } from '../runtime.js';
import { flush, type Signal } from './flush.js';

/** The engine hands over several operations at once, and commits after the last. */
interface Batch {
  /** The state before the first operation, until a flush has used it. */
  committed: EntityState | undefined;
  /** The state after the latest operation. */
  current: EntityState | undefined;
  flushSignalled: boolean;
  runtime?: Promise<Runtime | undefined>;
}

/** Kept on the context, which lasts as long as the batch. In a WeakMap it would outlive minor collections. */
const BATCH = Symbol('batch');

/** Handles one operation of an instance's entity. */
export async function runEntityOperation(
  context: EntityContext<unknown>,
  start: () => Promise<Runtime>,
): Promise<void> {
  const { df } = context;
  const batch = batchOf(context);
  const operation = unwrap(df.getInput());
  // An alarm's clock may be ahead of ours; it would ring over and over if it were not believed.
  const now = Math.max(Date.now(), operation.op === 'wake' ? operation.at : 0);
  const state = batch.current ?? ('address' in operation ? freshState(operation.address, now) : undefined);
  if (!state) return;

  batch.runtime ??= start().catch(() => undefined);
  const runtime = await batch.runtime;
  if (!runtime) {
    // The app cannot start, as with a bad setting. The sweep wakes the entity once it can.
    keepForLater(state, operation, now);
    batch.current = state;
    df.setState(state);
    return;
  }

  const signal: Signal = (key, sent) => df.signalEntity(new EntityId(ENTITY_NAME, key), sent.op, wrap(sent));
  const turn = { runtime, key: df.entityKey, state, now };
  if (operation.op === 'flush') {
    if (!batch.committed) return;
    await flush(turn, batch.committed, signal);
    batch.committed = undefined;
  } else {
    await apply(turn, operation);
    if (!batch.flushSignalled && needsFlush(state, now)) {
      signal(turn.key, { op: 'flush' });
      batch.flushSignalled = true;
    }
  }

  batch.current = canVanish(state, now) ? undefined : state;
  if (batch.current) df.setState(state);
  else {
    batch.committed = undefined;
    df.destructOnExit();
  }
}

function keepForLater(state: EntityState, operation: Operation, now: number): void {
  if (operation.op === 'request' || operation.op === 'result') state.parked.push(operation);
  if (operation.op === 'wake') state.alarms = state.alarms.filter((at) => at > now);
  noteSetback(state, now);
}

function batchOf(context: EntityContext<unknown> & { [BATCH]?: Batch }): Batch {
  if (!context[BATCH]) {
    const stored = context.df.getState();
    const committed = stored === undefined ? undefined : entityStateSchema.parse(stored);
    context[BATCH] = { committed, current: committed && copyOf(committed), flushSignalled: false };
  }
  return context[BATCH];
}

/** Operations change the state and its lists in place, but nothing inside those. */
function copyOf(state: EntityState): EntityState {
  const copy: Record<string, unknown> = { ...state };
  for (const field in copy) if (Array.isArray(copy[field])) copy[field] = [...copy[field]];
  return copy as EntityState;
}

/** Never throws, since the engine would consume the operation. What cannot be done now stays parked. */
async function apply(turn: Turn, operation: Exclude<Operation, { op: 'flush' }>): Promise<void> {
  const { runtime, state, now } = turn;
  if (operation.op === 'audit') {
    if (state.claims.includes(operation.claim)) return;
    // The claim bears a revision that was lost in a crash, so ours has to pass it.
    state.revision = Math.max(state.revision + 1, now * 1000);
    state.releases.push(operation.claim);
    return;
  }
  if (operation.op === 'wake') {
    state.alarms = state.alarms.filter((at) => at > now);
    if (isHookOverdue(state, now)) state.started = null;
  } else {
    state.parked.push(operation);
    if (state.parked.length > 1 && (state.setback?.retryAt ?? 0) > now) return;
  }

  try {
    for (let next = state.parked[0]; next; state.parked.shift(), next = state.parked[0]) {
      await (next.op === 'request' ? handleRequest(turn, next) : handleHookResult(turn, next));
    }
    if (operation.op === 'wake') await handleDeadline(turn);
  } catch (error) {
    runtime.log.warn('An operation is parked and will be retried', {
      ...state.address,
      error: messageOf(error),
    });
    noteSetback(state, now);
  }
}
