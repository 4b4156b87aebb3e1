import { backoff } from '../../base/backoff.js';
import type { EntityState } from './state.js';

/** Azure's queues hold a message back for at most seven days. Longer waits are made of several alarms. */
const LONGEST_TIMER_MS = 5 * 86_400_000;
/** Longer than any clock skew and than the five minutes after which Azure redelivers a message. */
const TOMBSTONE_MS = 3_600_000;
/** A call has no answer this long after it was due only if its orchestration failed. */
export const HOOK_OVERDUE_MS = 10 * 60_000;
const ALARM_OVERDUE_MS = 60_000;

function hasOutbox(state: EntityState): boolean {
  const { revision, published, history, verdicts, messages, releases } = state;
  return revision > published || history.length + verdicts.length + messages.length + releases.length > 0;
}

/** When the hook's next call is due, unless it has an orchestration already. */
function unstartedHookAt({ instance, started }: EntityState): number | undefined {
  if (!instance?.hook) return undefined;
  const isStarted = started?.incarnation === instance.incarnation && started.step === instance.hookStep;
  return isStarted ? undefined : instance.hook.notBefore;
}

export function needsHookStart(state: EntityState, now: number): boolean {
  return (unstartedHookAt(state) ?? Infinity) <= now + LONGEST_TIMER_MS;
}

/** The time for a new alarm. One that rings earlier will do instead, since every wake-up re-arms. */
export function neededAlarm(state: EntityState, now: number): number | undefined {
  const { instance, setback, deletedAt, alarms } = state;
  // After a setback everything overdue waits for the retry, or the entity would spin.
  const notBefore = (at: number | null | undefined): number =>
    at == null ? Infinity : at > now ? at : (setback?.retryAt ?? at);
  const due = Math.min(
    notBefore(instance?.deadline),
    notBefore(deletedAt === null || state.early.length > 0 ? null : deletedAt + TOMBSTONE_MS),
    needsHookStart(state, now) ? Infinity : (unstartedHookAt(state) ?? Infinity),
    setback?.retryAt ?? Infinity,
  );
  const at = Math.min(due, now + LONGEST_TIMER_MS);
  return due === Infinity || (alarms[0] ?? Infinity) <= at ? undefined : at;
}

export function needsFlush(state: EntityState, now: number): boolean {
  return hasOutbox(state) || needsHookStart(state, now) || neededAlarm(state, now) !== undefined;
}

export function isHookOverdue({ instance, started }: EntityState, now: number): boolean {
  return (
    !!instance?.hook && !!started && Math.max(started.at, instance.hook.notBefore) + HOOK_OVERDUE_MS < now
  );
}

/** True if something should have happened by now, so the sweep has to wake the entity. */
export function isStalled(state: EntityState, now: number): boolean {
  return (
    needsFlush(state, now) ||
    isHookOverdue(state, now) ||
    (state.alarms[0] ?? Infinity) + ALARM_OVERDUE_MS < now
  );
}

export function canVanish(state: EntityState, now: number): boolean {
  const { instance, deletedAt, early, parked } = state;
  const isMourned = deletedAt === null || deletedAt + TOMBSTONE_MS <= now;
  return !instance && isMourned && !hasOutbox(state) && early.length + parked.length === 0;
}

/** Schedules another try, unless one is scheduled. */
export function noteSetback(state: EntityState, now: number): void {
  if (state.setback && state.setback.retryAt > now) return;
  const count = (state.setback?.count ?? 0) + 1;
  state.setback = { count, retryAt: now + backoff(count, { first: 500, longest: 60_000 }, state.address.id) };
}
