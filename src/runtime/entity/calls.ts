import type { Machine } from '../../core/index.js';
import { MAX_HOOK_TIMEOUT_MS } from '../../core/limits.js';
import type { EntityState } from './state.js';

// One call of a hook is open at a time. When one is superseded, the next waits for its report.

/** A call that is due this soon may leave before the index shows that it is superseded. */
const ABOUT_TO_LEAVE_MS = 1000;
/** Beyond a call's timeout, for its report to come through the queues. */
const REPORT_MARGIN_MS = 15_000;
const KEPT_UNANSWERED = 3;

export interface CallRef {
  readonly incarnation: string;
  readonly step: number;
}

export function isSameCall(one: CallRef | null | undefined, other: CallRef | null | undefined): boolean {
  return !!one && one.incarnation === other?.incarnation && one.step === other.step;
}

export function currentCall({ instance }: Pick<EntityState, 'instance'>): CallRef | undefined {
  return instance?.hook ? { incarnation: instance.incarnation, step: instance.hookStep } : undefined;
}

/** Call it when `before` has been replaced by the state's instance. `answered` is a call that has just reported. */
export function noteSuperseded(
  state: EntityState,
  before: EntityState['instance'],
  machine: Machine,
  now: number,
  answered: CallRef | undefined,
): void {
  const call = currentCall({ instance: before });
  // While another is awaited, this call has not been started.
  if (!call || !before?.hook || state.awaited) return;
  if (isSameCall(call, currentCall(state)) || isSameCall(call, answered)) return;
  const { name, notBefore } = before.hook;
  const { timeout = MAX_HOOK_TIMEOUT_MS, abortable } = machine.hooks.get(name) ?? {};
  if (!abortable)
    state.unanswered = [...(state.unanswered ?? []), { ...call, hook: name, dueAt: notBefore }].slice(
      -KEPT_UNANSWERED,
    );
  if (notBefore <= now + ABOUT_TO_LEAVE_MS)
    state.awaited = { ...call, until: now + timeout + REPORT_MARGIN_MS };
}

export function forgetUnanswered(state: EntityState, call: CallRef): void {
  const others = state.unanswered?.filter((each) => !isSameCall(each, call));
  state.unanswered = others?.length ? others : undefined;
}
