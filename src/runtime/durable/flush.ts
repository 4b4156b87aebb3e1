import { messageOf } from '../../base/errors.js';
import type { Address } from '../../core/index.js';
import { timeoutDueAt } from '../../core/timeouts.js';
import { entityKey } from '../address.js';
import { releaseClaim } from '../claims.js';
import {
  hooksToStart,
  neededAlarm,
  noteStarted,
  outlastsTombstone,
  scheduleRetry,
} from '../entity/due-work.js';
import { forgetDelivered } from '../entity/messages.js';
import {
  claimsToRelease,
  cleanupsToDo,
  publicationOf,
  withCleanedUp,
  withPublished,
  withReleased,
  withSent,
} from '../entity/outbox.js';
import { firstChunkOf, withSpilled } from '../entity/queue.js';
import type { Cleanup, EntityState } from '../entity/state.js';
import { hookOrchestrationId, type Operation } from '../operations.js';
import type { Runtime } from '../runtime.js';
import type { Effects } from './effects.js';
import { answerLookups, withinIoLimit } from './lookups.js';
import { notifyListeners } from './notify.js';
import { withdrawPurge } from './purges.js';
import { deleteChunks, writeChunk } from './spill.js';

/** Forgetting an alarm is harmless: at worst a second one is started for the same time. */
const KEPT_ALARMS = 4;

export interface FlushContext {
  readonly runtime: Runtime;
  readonly effects: Effects;
  readonly key: string;
  readonly now: number;
  signal(key: string, operation: Operation): void;
}

/**
 * Does the work that `committed` asks for, and returns `current` without it. What fails stays, with a retry.
 * `committed` is the state before this batch: what the batch has added may yet be lost, so it has to wait.
 */
export async function flush(
  context: FlushContext,
  current: EntityState,
  committed: EntityState,
): Promise<EntityState> {
  const { runtime, effects, key, now } = context;
  const { store, log } = runtime;
  let state = { ...current };
  const retryLater = (error: unknown): void => {
    log.warn('A flush failed and will be retried', { ...state.address, error: messageOf(error) });
    scheduleRetry(state, now);
  };

  try {
    for (const claim of claimsToRelease(state, committed))
      await withinIoLimit(
        'Freeing a unique value',
        releaseClaim(store, claim, state.address, committed.revision),
      );
    state = withReleased(state, committed);

    const publication = publicationOf(committed);
    if (publication) {
      await effects.publish(publication, () => notifyListeners(runtime, key, committed));
      state = withPublished(state, publication);
    }

    const receivers = new Set(committed.messages.map(({ address }) => entityKey(address)));
    if (receivers.size > 0)
      await withinIoLimit(
        'Preparing to send',
        Promise.all([...receivers].map((to) => withdrawPurge(store, to))),
      );
    for (const message of committed.messages) context.signal(entityKey(message.address), message);
    state = withSent(state, committed);

    await startHooks(context, state, committed);
    for (const cleanup of cleanupsToDo(state, committed))
      await withinIoLimit('Cleaning up', cleanUp(context, state.address, cleanup));
    state = withCleanedUp(state, committed);

    state = await spill(context, state, committed);
    state = await answerLookups(runtime, forgetDelivered(state, now));
    const isTimeoutStuck = ((state.instance && timeoutDueAt(state.instance)) ?? Infinity) <= now;
    if (state.parked.length === 0 && !state.spill && !isTimeoutStuck) state.setback = null;
  } catch (error) {
    retryLater(error);
  }

  // The alarm comes last, even after a failure, since it is what wakes the entity for the retry.
  const at = neededAlarm(state, now);
  try {
    if (at === undefined) return state;
    const id = await effects.startAlarm({ key, at });
    state.alarms = [at, ...state.alarms].slice(0, KEPT_ALARMS);
    const ids = Object.entries<string>({ ...state.alarmIds, [at]: id }).filter(
      ([time]) => state.alarms.includes(Number(time)) && outlastsTombstone(Number(time), now),
    );
    state.alarmIds = ids.length > 0 ? Object.fromEntries(ids) : undefined;
  } catch (error) {
    retryLater(error);
  }
  return state;
}

/**
 * A flush whose effects are committed along with `state`, which therefore counts as committed. Clean-ups and spills
 * cannot be taken back, so they are left to an ordinary flush. All is, while a unique value has to be freed first.
 */
export async function flushWithCommit(context: FlushContext, state: EntityState): Promise<EntityState> {
  if (state.releases.length > 0) return state;
  return flush(
    context,
    state,
    state.cleanups || state.spill ? { ...state, cleanups: undefined, spill: undefined } : state,
  );
}

async function startHooks(
  { effects, key, now }: FlushContext,
  state: EntityState,
  committed: EntityState,
): Promise<void> {
  for (const { call, notBefore } of hooksToStart(state, committed, now)) {
    const input = { key, call: JSON.stringify(call), notBefore: notBefore > now ? notBefore : undefined };
    await effects.startHook(hookOrchestrationId(call), input);
    noteStarted(state, call, now);
  }
}

async function cleanUp({ runtime, key }: FlushContext, address: Address, cleanup: Cleanup): Promise<void> {
  if (cleanup.kind === 'admission') await runtime.machines.admitted(address);
  else if (cleanup.kind === 'spill') await deleteChunks(runtime.store, key, cleanup.id);
  // It may have ended and been purged. If not, it only wakes an entity that is gone.
  else await runtime.engine.terminate(cleanup.id).catch(() => undefined);
}

/** Moves the full chunks of the committed tail to the store. */
async function spill(
  { runtime, key }: FlushContext,
  current: EntityState,
  committed: EntityState,
): Promise<EntityState> {
  const { id = '', next = 0, tail = [] } = committed.spill ?? {};
  let state = current;
  for (
    let done = 0, chunk = firstChunkOf(tail);
    chunk && state.spill?.id === id;
    chunk = firstChunkOf(tail.slice(done))
  ) {
    await withinIoLimit('Spilling parked operations', writeChunk(runtime.store, key, id, next + done, chunk));
    state = withSpilled(state, id, chunk);
    done += chunk.length;
  }
  return state;
}
