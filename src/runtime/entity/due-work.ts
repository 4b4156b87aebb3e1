import { backoff } from '../../base/backoff.js';
import type { HookCall } from '../operations.js';
import { hasOutbox } from './outbox.js';
import type { EntityState } from './state.js';

/** Azure's queues hold a message back for at most seven days. Longer waits are made of several alarms. */
const LONGEST_TIMER_MS = 5 * 86_400_000;
/** How long a deleted entity stays. It outlasts clock skew, and the five minutes after which Azure redelivers. */
const TOMBSTONE_MS = 3_600_000;
/** A call with no answer this long after it was due has lost its orchestration, and is started again. */
export const HOOK_OVERDUE_MS = 10 * 60_000;
/** An alarm that has not fired this long after its time is taken to be lost. */
export const ALARM_OVERDUE_MS = 60_000;
/** For work that failed, or that this release cannot read. */
export const RETRY = { first: 500, longest: 60_000 };

/** When the hook's next call is due, unless it has an orchestration already. */
function unstartedHookAt({ instance, started }: EntityState): number | undefined {
  if (!instance?.hook) return undefined;
  const isStarted = started?.incarnation === instance.incarnation && started.step === instance.hookStep;
  return isStarted ? undefined : instance.hook.notBefore;
}

function needsHookStart(state: EntityState, now: number): boolean {
  return (unstartedHookAt(state) ?? Infinity) <= now + LONGEST_TIMER_MS;
}

/** The committed hook call that has no orchestration yet, unless a later operation has replaced it. */
export function hookToStart(
  state: EntityState,
  { instance, address }: EntityState,
  now: number,
): { call: HookCall; notBefore: number } | undefined {
  if (!instance?.hook || !needsHookStart(state, now)) return undefined;
  const { incarnation, hookStep: step, hook } = instance;
  if (incarnation !== state.instance?.incarnation || step !== state.instance.hookStep) return undefined;
  return { call: { address, incarnation, step }, notBefore: hook.notBefore };
}

/**
 * The time for a new alarm, if one is needed. Postponing a deadline starts none: the existing alarm fires,
 * finds nothing due and schedules the next.
 */
export function neededAlarm(state: EntityState, now: number): number | undefined {
  const { instance, setback, deletedAt, alarms } = state;
  // While a retry is pending, overdue work waits for it. Otherwise the entity would wake itself without pause.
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

/** True if the entity has nothing left to remember. */
export function canRemove(state: EntityState, now: number): boolean {
  const { instance, deletedAt, early, parked } = state;
  const isTombstoneOver = deletedAt === null || deletedAt + TOMBSTONE_MS <= now;
  return !instance && isTombstoneOver && !hasOutbox(state) && early.length + parked.length === 0;
}

/** Schedules another try, unless one is scheduled. */
export function scheduleRetry(state: EntityState, now: number): void {
  if (state.setback && state.setback.retryAt > now) return;
  const count = (state.setback?.count ?? 0) + 1;
  state.setback = { count, retryAt: now + backoff(count, RETRY, state.address.id) };
}
