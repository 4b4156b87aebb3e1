import { messageOf } from '../../base/errors.js';
import { announce } from '../../core/index.js';
import { releaseClaim } from '../claims.js';
import { type EntityState, instanceOf } from '../entity/state.js';
import { promptly, type Turn } from '../entity/turn.js';
import { toRow } from '../instance.js';
import { FEED_TOPIC, instanceTopic, verdictTopic } from '../waiters.js';

const RECENT_REQUESTS = 6;

/** Frees the unique values that the committed state gave up, before any verdict says that it did. */
export async function releaseClaims({ runtime, state }: Turn, committed: EntityState): Promise<void> {
  for (const claim of committed.releases) {
    if (!state.claims.includes(claim))
      await promptly(
        'Freeing a unique value',
        releaseClaim(runtime.store, claim, state.address, committed.revision),
      );
    state.releases = state.releases.filter((other) => other !== claim);
  }
}

/** Writes the committed index row, history and verdicts, and takes them out of the outbox. */
export async function publish(turn: Turn, committed: EntityState): Promise<void> {
  const { runtime, state } = turn;
  const { address, revision, labels, verdicts } = committed;
  const changed = revision > committed.published;
  if (!changed && verdicts.length === 0) return;

  const instance = changed ? instanceOf(committed) : undefined;
  // An entity that never had an instance leaves no tombstone, so it must leave no mark in the index either.
  const isDeleted = changed && committed.deletedAt !== null;
  const row = instance ? toRow(instance, labels, revision) : isDeleted ? null : undefined;
  const history = committed.history.map(({ trace: _, ...stored }) => stored);
  await promptly(
    'Writing to the store',
    runtime.store.publish({ machine: address.machine, id: address.id, revision, row, history, verdicts }),
  );

  state.published = revision;
  state.history.splice(0, history.length);
  state.recent.push(
    ...state.verdicts.splice(0, verdicts.length).map(({ requestId, at }) => ({ id: requestId, at })),
  );
  for (const { at } of state.recent.splice(0, Math.max(0, state.recent.length - RECENT_REQUESTS))) {
    state.horizon = Math.max(state.horizon, at);
  }
  await tellListeners(turn, committed);
}

async function tellListeners(
  { runtime, key }: Turn,
  { address, instance, history, verdicts }: EntityState,
): Promise<void> {
  const { waiters, telemetry, log, machines } = runtime;
  for (const { requestId, body } of verdicts) waiters.notify(verdictTopic(key, requestId), body);
  waiters.notify(instanceTopic(key));
  if (history.length === 0) return;

  waiters.notify(FEED_TOPIC);
  for (const change of history) {
    const { version, event, from, to, by, trace } = change;
    log[from === to ? 'debug' : 'info']('Instance changed', {
      machine: address.machine,
      id: address.id,
      version,
      event,
      from,
      to,
      by,
      requestId: trace,
    });
    telemetry.emit('change', change, address);
  }
  const report = (error: unknown): void =>
    log.warn('A watcher failed', { ...address, error: messageOf(error) });
  const machine = await promptly(
    'Loading a definition',
    machines.find(address.machine, instance?.machineVersion),
  ).catch(report);
  if (machine) announce(machine, address.id, history, report);
}
