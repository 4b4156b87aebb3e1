import { hooksOf, inOtherRegions, stepOf } from '../../core/hook-runs.js';
import type { HookRun, Machine } from '../../core/index.js';
import { MAX_HOOK_TIMEOUT_MS } from '../../core/limits.js';
import { listOf } from '../../core/statements.js';
import type { AwaitedCall, EntityState, StartedCall } from './state.js';

// When a call of a hook is superseded, the next waits for its report. Only calls of different regions do not.

/** A call that is due this soon may leave before the index shows that it is superseded. */
const ABOUT_TO_LEAVE_MS = 1000;
/** Beyond a call's timeout, for its report to come through the queues. */
export const REPORT_MARGIN_MS = 15_000;
const KEPT_UNANSWERED = 3;

export interface CallRef {
  readonly incarnation: string;
  readonly step: number;
}

export interface CurrentCall extends CallRef {
  readonly hook: HookRun;
}

export function isSameCall(one: CallRef | undefined, other: CallRef | undefined): boolean {
  return !!one && one.incarnation === other?.incarnation && one.step === other.step;
}

export function findCall<Call extends CallRef>(calls: readonly Call[], wanted: CallRef): Call | undefined {
  return calls.find((call) => isSameCall(call, wanted));
}

export function currentCalls({ instance }: Pick<EntityState, 'instance'>): CurrentCall[] {
  if (!instance?.hook) return [];
  return hooksOf(instance).map((hook) => ({
    incarnation: instance.incarnation,
    step: stepOf(instance, hook),
    hook,
  }));
}

export function startedCalls({ started }: EntityState): readonly StartedCall[] {
  return listOf(started ?? undefined);
}

export function setStarted(state: EntityState, calls: readonly StartedCall[]): void {
  state.started = calls.length > 1 ? [...calls] : (calls[0] ?? null);
}

export function awaitedCalls({ awaited }: EntityState): readonly AwaitedCall[] {
  return listOf(awaited);
}

export function stopAwaiting(state: EntityState, isOver: (call: AwaitedCall) => boolean): void {
  if (state.awaited)
    setAwaited(
      state,
      awaitedCalls(state).filter((call) => !isOver(call)),
    );
}

function setAwaited(state: EntityState, calls: readonly AwaitedCall[]): void {
  state.awaited = calls.length > 1 ? [...calls] : calls[0];
}

/** The superseded calls that this one waits for. While there is any, it has never been started. */
export function callsAheadOf(state: EntityState, { incarnation, step, hook }: CurrentCall): AwaitedCall[] {
  return awaitedCalls(state).filter(
    (awaited) =>
      (awaited.incarnation !== incarnation || step > (awaited.latest ?? 0)) &&
      !inOtherRegions(awaited.regions, hook.regions),
  );
}

/** Call it when `before` has been replaced by the state's instance. `answered` is a call that has just reported. */
export function noteSuperseded(
  state: EntityState,
  before: EntityState['instance'],
  machine: Machine,
  now: number,
  answered: CallRef | undefined,
): void {
  const current = currentCalls(state);
  const superseded = currentCalls({ instance: before }).filter(
    (call) =>
      !findCall(current, call) && !isSameCall(call, answered) && callsAheadOf(state, call).length === 0,
  );
  if (superseded.length === 0) return;
  const unanswered = [...(state.unanswered ?? [])];
  for (const { hook, ...call } of superseded) {
    const { name, notBefore, regions } = hook;
    const { timeout = MAX_HOOK_TIMEOUT_MS, abortable } = machine.hooks.get(name) ?? {};
    const place = hook.state === undefined ? {} : { latest: before?.hookStep, regions };
    if (!abortable) unanswered.push({ ...call, hook: name, dueAt: notBefore });
    if (notBefore <= now + ABOUT_TO_LEAVE_MS)
      setAwaited(state, [
        ...awaitedCalls(state),
        { ...call, until: now + timeout + REPORT_MARGIN_MS, ...place },
      ]);
  }
  const kept = unanswered.filter(
    (call, index) => index >= unanswered.length - KEPT_UNANSWERED || findCall(awaitedCalls(state), call),
  );
  state.unanswered = kept.length > 0 ? kept : undefined;
}

export function forgetUnanswered(state: EntityState, call: CallRef): void {
  const others = state.unanswered?.filter((each) => !isSameCall(each, call));
  state.unanswered = others?.length ? others : undefined;
}
