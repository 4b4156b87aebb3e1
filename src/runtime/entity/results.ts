import type { HookOutcome, Machine, Timer } from '../../core/index.js';
import { settleLateAnswer, settleUnknownAnswer } from '../../core/leftovers.js';
import { MAX_CHAIN } from '../../core/limits.js';
import { putOff } from '../../core/pause.js';
import { interruptHook, refuseAnswer, settleHook, stopHook } from '../../core/settle.js';
import { dueTimers, failTimer, fireTimer } from '../../core/timeouts.js';
import { isSameTimer, timersOf } from '../../core/timers.js';
import type { Instance } from '../instance.js';
import type { HookResult } from '../operations.js';
import { applyStep, tryStep } from './apply-step.js';
import {
  awaitedCalls,
  type CallRef,
  type CurrentCall,
  currentCalls,
  findCall,
  forgetUnanswered,
  isSameCall,
  stopAwaiting,
} from './calls.js';
import { runnableMachineOf, type WithLookups } from './lookups.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

// A step that cannot be stored is followed by one that runs less of the machine's own code. Each step gets a new
// copy of the instance, since an action may have changed the last one's data in place.

/** A pause is dated just before it is stored. */
const PAUSE_STORED_MS = 1000;

/** Applies a call's report. A repeated one changes nothing. */
export function* handleHookResult(turn: Turn, result: HookResult): WithLookups<void> {
  const { state } = turn;
  const current = findCall(currentCalls(state), result);
  const late = findCall(state.unanswered ?? [], result);
  if (current) yield* settleCurrent({ ...turn, answered: result }, current, result);
  else if (late && (result.outcome || mayHaveBeenCutOff(turn, late, result))) {
    yield* settleLate(turn, late, result.outcome);
    forgetUnanswered(state, result);
  }
  stopAwaiting(state, (call) => isSameCall(call, result));
}

function mayHaveBeenCutOff(
  { state }: Turn,
  call: CallRef & { dueAt: number },
  { crashed, startedAt = 0, pausedSince = Infinity }: HookResult,
): boolean {
  if (pausedSince + PAUSE_STORED_MS <= call.dueAt) return false;
  return findCall(awaitedCalls(state), call) !== undefined && (crashed === true || startedAt > call.dueAt);
}

function* settleCurrent(
  turn: Turn,
  { step, hook }: CurrentCall,
  { outcome, cause, crashed, isPaused }: HookResult,
): WithLookups<void> {
  const { now } = turn;
  const instance = (): Instance => instanceOf(turn.state) as Instance;
  const machine = yield* runnableMachineOf(instance());
  if (isPaused) {
    yield* applyStep(turn, machine, putOff(instance(), hook, now));
    return;
  }
  const first = outcome
    ? settleHook(machine, instance(), step, outcome, now)
    : interruptHook(
        machine,
        instance(),
        hook,
        { cause: cause ?? 'The call ended without an answer', crashed },
        now,
      );
  const refusal = yield* tryStep(turn, machine, first);
  if (refusal === undefined) return;
  if (outcome && !('error' in outcome)) {
    for (const failure of [undefined, refusal])
      if (
        !(yield* tryStep(
          turn,
          machine,
          refuseAnswer(machine, instance(), hook, outcome, refusal, now, failure),
        ))
      )
        return;
  }
  const error = outcome && 'error' in outcome ? `${outcome.error} (${refusal})` : refusal;
  yield* applyStep(turn, machine, stopHook(machine, instance(), hook, error, now));
}

function* settleLate(
  turn: Turn,
  { hook, incarnation, step: call }: CallRef & { hook: string },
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
    settleLateAnswer(machine, instance(), hook, outcome, turn.now, { call }),
  );
  if (refusal)
    yield* applyStep(
      turn,
      machine,
      settleLateAnswer(machine, instance(), hook, outcome, turn.now, { call, failure: refusal }),
    );
}

/** Fires the timers that were due by `dueBy`, earliest first. One may lead to another that is overdue. */
export function* handleDeadline(turn: Turn, dueBy: number): WithLookups<void> {
  const { state, now } = turn;
  const failed: Timer[] = [];
  const isAmong = (timers: readonly Timer[], timer: Timer): boolean =>
    timers.some((each) => isSameTimer(each, timer));
  for (let tries = 0; tries < MAX_CHAIN + failed.length && state.instance; tries++) {
    const timer = dueTimers(state.instance, dueBy).find((each) => !isAmong(failed, each));
    if (!timer) return;
    const instance = instanceOf(state) as Instance;
    yield* fire(turn, yield* runnableMachineOf(instance), instance, timer);
    if (state.instance && isAmong(timersOf(state.instance), timer)) failed.push(timer);
    else {
      // A delayed `raise` has no state, and is named by its event.
      const [owner, name] = timer.state === undefined ? ['', 'raise'] : [timer.state, timer.name];
      turn.reports.push({ kind: 'timeout', state: owner, timer: name, lateMs: now - Number(timer.at) });
    }
  }
}

function* fire(turn: Turn, machine: Machine, instance: Instance, timer: Timer): WithLookups<void> {
  const refusal = yield* tryStep(turn, machine, fireTimer(machine, instance, timer, turn.now));
  const kept = refusal && failTimer(machine, instanceOf(turn.state) as Instance, timer, refusal, turn.now);
  if (kept) yield* applyStep(turn, machine, kept);
}
