import { backoff } from '../../base/backoff.js';
import { timeoutDueAt } from '../../core/timeouts.js';
import { type HookCall, hookOrchestrationId } from '../operations.js';
import { type CallRef, currentCall, isSameCall } from './calls.js';
import { FORGETS_FROM } from './messages.js';
import { hasOutbox } from './outbox.js';
import { firstChunkOf } from './queue.js';
import { addCleanup, type EntityState } from './state.js';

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

/** How soon a sender looks again whether its messages were handled. The pause grows with their age. */
const FORGET_AFTER = { least: 5000, most: 3_600_000 };

/**
 * The call that needs an orchestration, and when it is due. While the hook waits for a superseded call, it is
 * that one: without an orchestration it would never report.
 */
function unstartedCall(state: EntityState): (CallRef & { notBefore: number }) | undefined {
  const { instance, awaited, started } = state;
  const call = instance?.hook && (awaited ?? currentCall(state));
  if (!call || isSameCall(call, started)) return undefined;
  return {
    incarnation: call.incarnation,
    step: call.step,
    notBefore: awaited ? 0 : (instance.hook?.notBefore ?? 0),
  };
}

function needsHookStart(state: EntityState, now: number): boolean {
  return (unstartedCall(state)?.notBefore ?? Infinity) <= now + LONGEST_TIMER_MS;
}

/** The committed hook call that has no orchestration yet, unless a later operation has replaced it. */
export function hookToStart(
  state: EntityState,
  committed: EntityState,
  now: number,
): { call: HookCall; notBefore: number } | undefined {
  const due = needsHookStart(state, now) && unstartedCall(state);
  if (!due || !isSameCall(due, committed.awaited ?? currentCall(committed))) return undefined;
  const { incarnation, step, notBefore } = due;
  return { call: { address: state.address, incarnation, step }, notBefore };
}

/** An alarm as distant as this is worth cancelling when its instance is deleted. */
export function outlastsTombstone(at: number, now: number): boolean {
  return at > now + TOMBSTONE_MS;
}

/** For an instance that is about to be deleted. */
export function cancelTimers(state: EntityState, now: number): void {
  const { instance, address, started, alarmIds = {} } = state;
  for (const at of state.alarms) {
    const id = alarmIds[at];
    if (id) addCleanup(state, { kind: 'orchestration', id });
  }
  state.alarms = state.alarms.filter((at) => !alarmIds[at]);
  state.alarmIds = undefined;
  if (
    started &&
    isSameCall(started, currentCall(state)) &&
    outlastsTombstone(instance?.hook?.notBefore ?? 0, now)
  )
    addCleanup(state, { kind: 'orchestration', id: hookOrchestrationId({ ...started, address }) });
}

function forgetAt({ lastSent }: EntityState, now: number): number {
  if (lastSent.length < FORGETS_FROM) return Infinity;
  const age = now - lastSent.reduce((latest, { at }) => Math.max(latest, at), 0);
  return now + Math.min(Math.max(age, FORGET_AFTER.least), FORGET_AFTER.most);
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
    notBefore(instance && timeoutDueAt(instance)),
    notBefore(instance?.hook && state.awaited?.until),
    forgetAt(state, now),
    notBefore(deletedAt === null || state.early.length > 0 ? null : deletedAt + TOMBSTONE_MS),
    needsHookStart(state, now) ? Infinity : (unstartedCall(state)?.notBefore ?? Infinity),
    setback?.retryAt ?? Infinity,
  );
  const at = Math.min(due, now + LONGEST_TIMER_MS);
  return due === Infinity || (alarms[0] ?? Infinity) <= at ? undefined : at;
}

export function needsFlush(state: EntityState, now: number): boolean {
  const canSpill = state.spill !== undefined && firstChunkOf(state.spill.tail) !== undefined;
  return hasOutbox(state) || canSpill || needsHookStart(state, now) || neededAlarm(state, now) !== undefined;
}

export function isHookOverdue(state: EntityState, now: number): boolean {
  const { instance, started } = state;
  const dueAt = Math.max(started?.at ?? Infinity, instance?.hook?.notBefore ?? Infinity);
  return isSameCall(started, currentCall(state)) && dueAt + HOOK_OVERDUE_MS < now;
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
  return (
    !instance && isTombstoneOver && !hasOutbox(state) && early.length + parked.length === 0 && !state.spill
  );
}

/** Schedules another try, unless one is scheduled. */
export function scheduleRetry(state: EntityState, now: number): void {
  if (isWaitingForRetry(state, now)) return;
  const count = (state.setback?.count ?? 0) + 1;
  state.setback = { count, retryAt: now + backoff(count, RETRY, state.address.id) };
}

/** A retry that is further off than any pause was planned by a clock that has since been put back. */
export function isWaitingForRetry({ setback }: EntityState, now: number): boolean {
  return !!setback && setback.retryAt > now && setback.retryAt <= now + 2 * RETRY.longest;
}
