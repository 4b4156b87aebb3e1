import { Problem } from '../../base/problem.js';
import {
  type Accepted,
  expire,
  failed,
  type HookOutcome,
  type Machine,
  settleHook,
} from '../../core/index.js';
import { drop } from '../../core/step.js';
import type { Instance } from '../instance.js';
import type { HookResult } from '../operations.js';
import { applyStep } from './apply-step.js';
import { machineOf, type WithLookups } from './lookups.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

const PAUSE_AFTER_INTERRUPTION_MS = 2000;

/** Applies a hook's answer, unless it is stale. */
export function* handleHookResult(turn: Turn, result: HookResult): WithLookups<void> {
  const instance = instanceOf(turn.state);
  if (!instance?.hook || instance.incarnation !== result.incarnation) return;
  const machine = yield* machineOf(instance);
  const settle = (outcome: HookOutcome, from: Instance = instance): Accepted | undefined =>
    settleHook(machine, from, result.step, outcome, turn.now);

  // With no outcome the call was never made, so it is made again without costing an attempt.
  const outcome = result.outcome ?? {
    kind: 'working',
    after: PAUSE_AFTER_INTERRUPTION_MS,
    memo: instance.hook.memo,
  };
  const refusal = yield* tryStep(turn, machine, settle(outcome));
  if (refusal === undefined) return;
  // An answer that cannot be stored fails the hook. If that cannot be stored either, the hook is ended.
  if (yield* tryStep(turn, machine, settle(failed(refusal), instanceOf(turn.state))))
    yield* giveUp(turn, machine, { hook: null }, 'hook-failed', refusal);
}

/** Fires the timeout, if the stored deadline has come. */
export function* handleDeadline(turn: Turn): WithLookups<void> {
  const { state, now } = turn;
  const deadline = state.instance?.deadline ?? Infinity;
  const instance = deadline <= now && instanceOf(state);
  if (!instance) return;
  const machine = yield* machineOf(instance);
  const refusal = yield* tryStep(turn, machine, expire(machine, instance, now));
  if (refusal) yield* giveUp(turn, machine, { deadline: null }, 'timeout', refusal);
  turn.reports.push({ kind: 'timeout', lateMs: now - deadline });
}

/** Applies a step, or returns why it is refused. */
function* tryStep(
  turn: Turn,
  machine: Machine,
  accepted: Accepted | undefined,
): WithLookups<string | undefined> {
  try {
    if (accepted) yield* applyStep(turn, machine, accepted);
    return undefined;
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}

/** Ends a hook or a deadline whose event cannot be applied, and says so in the history. */
function* giveUp(
  turn: Turn,
  machine: Machine,
  ended: Partial<Instance>,
  name: string,
  why: string,
): WithLookups<void> {
  const instance = instanceOf(turn.state);
  if (!instance) return;
  const dropped = drop(machine, { ...instance, ...ended }, { name, by: 'statehouse' }, why, turn.now);
  yield* applyStep(turn, machine, dropped);
}
