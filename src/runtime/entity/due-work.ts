import { backoff } from '../../base/backoff.js';
import { timeoutDueAt } from '../../core/timeouts.js';
import { type HookCall, hookOrchestrationId } from '../operations.js';
import {
  awaitedCalls,
  type CallRef,
  callsAheadOf,
  currentCalls,
  findCall,
  isSameCall,
  setStarted,
  startedCalls,
} from './calls.js';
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

type DueCall = CallRef & { readonly notBefore: number };

/**
 * The calls that need an orchestration, and when each is due. While a hook waits for superseded calls, it is
 * those: without an orchestration they would never report.
 */
function wantedCalls(state: EntityState): DueCall[] {
  const calls = currentCalls(state).flatMap((call): DueCall | DueCall[] => {
    const ahead = callsAheadOf(state, call);
    return ahead.length > 0
      ? ahead.map((awaited) => ({ ...awaited, notBefore: 0 }))
      : { ...call, notBefore: call.hook.notBefore };
  });
  return calls.filter((call) => findCall(calls, call) === call);
}

function unstartedCalls(state: EntityState): DueCall[] {
  return wantedCalls(state).filter((call) => !findCall(startedCalls(state), call));
}

function isWithinReach({ notBefore }: DueCall, now: number): boolean {
  return notBefore <= now + LONGEST_TIMER_MS;
}

/** The committed hook calls that have no orchestration yet, but for those that a later operation has replaced. */
export function hooksToStart(
  state: EntityState,
  committed: EntityState,
  now: number,
): { call: HookCall; notBefore: number }[] {
  const stored = [...awaitedCalls(committed), ...wantedCalls(committed)];
  return unstartedCalls(state)
    .filter((call) => isWithinReach(call, now) && findCall(stored, call))
    .map(({ incarnation, step, notBefore }) => ({
      call: { address: state.address, incarnation, step },
      notBefore,
    }));
}

/** Notes that a call has an orchestration, and forgets those that are over. */
export function noteStarted(state: EntityState, { incarnation, step }: CallRef, at: number): void {
  const open = [...currentCalls(state), ...awaitedCalls(state)];
  setStarted(state, [
    ...startedCalls(state).filter((call) => findCall(open, call)),
    { incarnation, step, at },
  ]);
}

/** An alarm as distant as this is worth cancelling when its instance is deleted. */
export function outlastsTombstone(at: number, now: number): boolean {
  return at > now + TOMBSTONE_MS;
}

/** For an instance that is about to be deleted. */
export function cancelTimers(state: EntityState, now: number): void {
  const { address, alarmIds = {} } = state;
  for (const at of state.alarms) {
    const id = alarmIds[at];
    if (id) addCleanup(state, { kind: 'orchestration', id });
  }
  state.alarms = state.alarms.filter((at) => !alarmIds[at]);
  state.alarmIds = undefined;
  for (const call of currentCalls(state)) {
    if (findCall(startedCalls(state), call) && outlastsTombstone(call.hook.notBefore, now))
      addCleanup(state, { kind: 'orchestration', id: hookOrchestrationId({ ...call, address }) });
  }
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
    ...awaitedCalls(state).map(({ until }) => notBefore(instance?.hook && until)),
    forgetAt(state, now),
    notBefore(deletedAt === null || state.early.length > 0 ? null : deletedAt + TOMBSTONE_MS),
    ...unstartedCalls(state).map((call) => (isWithinReach(call, now) ? Infinity : call.notBefore)),
    setback?.retryAt ?? Infinity,
  );
  const at = Math.min(due, now + LONGEST_TIMER_MS);
  return due === Infinity || (alarms[0] ?? Infinity) <= at ? undefined : at;
}

export function needsFlush(state: EntityState, now: number): boolean {
  const canSpill = state.spill !== undefined && firstChunkOf(state.spill.tail) !== undefined;
  const canStartHook = unstartedCalls(state).some((call) => isWithinReach(call, now));
  return hasOutbox(state) || canSpill || canStartHook || neededAlarm(state, now) !== undefined;
}

function overdueCalls(state: EntityState, now: number): CallRef[] {
  return currentCalls(state).filter((call) => {
    const startedAt = findCall(startedCalls(state), call)?.at ?? Infinity;
    return Math.max(startedAt, call.hook.notBefore) + HOOK_OVERDUE_MS < now;
  });
}

/** Makes the next flush start them again. */
export function forgetOverdueCalls(state: EntityState, now: number): void {
  const overdue = overdueCalls(state, now);
  setStarted(
    state,
    startedCalls(state).filter((call) => !findCall(overdue, call)),
  );
}

/** Makes the next flush start another in its place. */
export function forgetLost(state: EntityState, { alarm, call }: { alarm?: number; call?: CallRef }): void {
  state.alarms = state.alarms.filter((at) => at !== alarm);
  setStarted(
    state,
    startedCalls(state).filter((started) => !isSameCall(started, call)),
  );
}

/** True if something should have happened by now, so the sweep has to wake the entity. */
export function isStalled(state: EntityState, now: number): boolean {
  return (
    needsFlush(state, now) ||
    overdueCalls(state, now).length > 0 ||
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
