import { expire, type HookOutcome, type Machine, settleHook, settleLateAnswer } from '../../core/index.js';
import { settleUnknownAnswer } from '../../core/leftovers.js';
import { MAX_CHAIN } from '../../core/limits.js';
import { interruptHook, refuseAnswer, stopHook } from '../../core/settle.js';
import { failTimeout } from '../../core/timeouts.js';
import type { Instance } from '../instance.js';
import type { HookResult } from '../operations.js';
import { applyStep, tryStep } from './apply-step.js';
import { type CallRef, currentCall, forgetUnanswered, isSameCall } from './calls.js';
import { runnableMachineOf, type WithLookups } from './lookups.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

// A step that cannot be stored is followed by one that runs less of the machine's own code. Each step gets a new
// copy of the instance, since an action may have changed the last one's data in place.

/** Applies a call's report. A repeated one changes nothing. */
export function* handleHookResult(turn: Turn, result: HookResult): WithLookups<void> {
  const { state } = turn;
  const late = state.unanswered?.find((call) => isSameCall(call, result));
  if (isSameCall(result, currentCall(state))) yield* settleCurrent({ ...turn, answered: result }, result);
  else if (late && (result.outcome || mayHaveBeenCutOff(turn, late, result))) {
    yield* settleLate(turn, late, result.outcome);
    forgetUnanswered(state, result);
  }
  if (isSameCall(state.awaited, result)) state.awaited = undefined;
}

function mayHaveBeenCutOff(
  { state }: Turn,
  call: CallRef & { dueAt: number },
  { crashed, startedAt = 0 }: HookResult,
): boolean {
  return isSameCall(state.awaited, call) && (crashed === true || startedAt > call.dueAt);
}

function* settleCurrent(turn: Turn, { step, outcome, cause, crashed }: HookResult): WithLookups<void> {
  const { now } = turn;
  const instance = (): Instance => instanceOf(turn.state) as Instance;
  const machine = yield* runnableMachineOf(instance());
  const first = outcome
    ? settleHook(machine, instance(), step, outcome, now)
    : interruptHook(
        machine,
        instance(),
        { cause: cause ?? 'The call ended without an answer', crashed },
        now,
      );
  const refusal = yield* tryStep(turn, machine, first);
  if (refusal === undefined) return;
  if (outcome && !('error' in outcome)) {
    for (const failure of [undefined, refusal])
      if (!(yield* tryStep(turn, machine, refuseAnswer(machine, instance(), outcome, refusal, now, failure))))
        return;
  }
  const error = outcome && 'error' in outcome ? `${outcome.error} (${refusal})` : refusal;
  yield* applyStep(turn, machine, stopHook(machine, instance(), error, now));
}

function* settleLate(
  turn: Turn,
  { hook, incarnation }: { hook: string; incarnation: string },
  outcome: HookOutcome | undefined,
): WithLookups<void> {
  const instance = (): Instance => instanceOf(turn.state) as Instance;
  if (turn.state.instance?.incarnation !== incarnation) {
    turn.reports.push({ kind: 'orphaned-answer', hook, outcome: outcome?.kind ?? 'unknown' });
    return;
  }
  const machine = yield* runnableMachineOf(instance());
  if (!outcome) {
    yield* applyStep(turn, machine, settleUnknownAnswer(machine, instance(), hook, turn.now));
    return;
  }
  const refusal = yield* tryStep(
    turn,
    machine,
    settleLateAnswer(machine, instance(), hook, outcome, turn.now),
  );
  if (refusal)
    yield* applyStep(turn, machine, settleLateAnswer(machine, instance(), hook, outcome, turn.now, refusal));
}

/** Fires the timeouts that were due by `dueBy`. One may lead to another that is overdue. */
export function* handleDeadline(turn: Turn, dueBy: number): WithLookups<void> {
  const { state, now } = turn;
  for (let fired = 0; fired < MAX_CHAIN; fired++) {
    const deadline = state.instance?.deadline ?? Infinity;
    const instance = deadline <= dueBy && instanceOf(state);
    if (!instance) return;
    yield* fire(turn, yield* runnableMachineOf(instance), instance);
    if (state.instance?.deadline === deadline) return;
    turn.reports.push({ kind: 'timeout', lateMs: now - deadline });
  }
}

function* fire(turn: Turn, machine: Machine, instance: Instance): WithLookups<void> {
  const refusal = yield* tryStep(turn, machine, expire(machine, instance, turn.now));
  const kept = refusal && failTimeout(machine, instanceOf(turn.state) as Instance, refusal, turn.now);
  if (kept) yield* applyStep(turn, machine, kept);
}
