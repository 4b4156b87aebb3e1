import type { Publication } from '../../store/store.js';
import { toRow } from '../instance.js';
import { packVerdict } from '../packed-verdict.js';
import { type Cleanup, type EntityState, instanceOf } from './state.js';

// The outbox is work that a commit asks for. It is done in this order, and each part is safe to repeat:
//   1. Free the unique values that were given up, so that no verdict says so before it is true.
//   2. Publish the index row, history and verdicts.
//   3. Send the messages.
//   4. Clean up.
// `committed` is the state that is known to be stored. `state` may be ahead of it, by operations in the same batch.

const RECENT_REQUESTS = 6;

export function hasOutbox({
  revision,
  published,
  history,
  verdicts,
  messages,
  releases,
  cleanups,
}: EntityState): boolean {
  return (
    revision > published ||
    cleanups !== undefined ||
    history.length + verdicts.length + messages.length + releases.length > 0
  );
}

/** A value that a later operation has taken again is not freed. */
export function claimsToRelease(state: EntityState, committed: EntityState): string[] {
  return committed.releases.filter((claim) => !state.claims.includes(claim));
}

export function withReleased(state: EntityState, committed: EntityState): EntityState {
  if (committed.releases.length === 0) return state;
  return { ...state, releases: state.releases.filter((claim) => !committed.releases.includes(claim)) };
}

/** Undefined if the store has it all. */
export function publicationOf(committed: EntityState): Publication | undefined {
  const { address, revision, labels, verdicts } = committed;
  const changed = revision > committed.published;
  if (!changed && verdicts.length === 0) return undefined;

  const instance = changed ? instanceOf(committed) : undefined;
  // An entity that never had an instance leaves no tombstone, so it must leave no mark in the index either.
  const isDeleted = changed && committed.deletedAt !== null;
  const row = instance ? toRow(instance, labels, revision) : isDeleted ? null : undefined;
  const history = committed.history.map(({ trace: _, ...stored }) => stored);
  return {
    machine: address.machine,
    id: address.id,
    revision,
    row,
    history,
    verdicts: verdicts.map(packVerdict),
  };
}

/** Takes what was published out of the outbox. Only the last few request ids are kept, to recognise repeats. */
export function withPublished(state: EntityState, { revision, history, verdicts }: Publication): EntityState {
  const handled = [...state.recent, ...verdicts.map(({ requestId, at }) => ({ id: requestId, at }))];
  const forgotten = handled.slice(0, -RECENT_REQUESTS);
  return {
    ...state,
    published: revision,
    history: state.history.slice(history.length),
    verdicts: state.verdicts.slice(verdicts.length),
    recent: handled.slice(-RECENT_REQUESTS),
    horizon: forgotten.reduce((latest, { at }) => Math.max(latest, at), state.horizon),
  };
}

export function withSent(state: EntityState, { messages }: EntityState): EntityState {
  return messages.length === 0 ? state : { ...state, messages: state.messages.slice(messages.length) };
}

/** A later attempt to create the instance needs the admission to stay. */
export function cleanupsToDo(state: EntityState, { cleanups = [] }: EntityState): Cleanup[] {
  const isAdmittedAgain = state.cleanups?.slice(cleanups.length).some(({ kind }) => kind === 'admission');
  return cleanups.filter(({ kind }) => kind !== 'admission' || !isAdmittedAgain);
}

export function withCleanedUp(state: EntityState, { cleanups }: EntityState): EntityState {
  if (!cleanups) return state;
  const later = state.cleanups?.slice(cleanups.length);
  return { ...state, cleanups: later?.length ? later : undefined };
}
