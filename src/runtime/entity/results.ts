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
import { adopt } from './adopt.js';
import { machineOf } from './requests.js';
import { instanceOf } from './state.js';
import type { Turn } from './turn.js';

const PAUSE_AFTER_INTERRUPTION_MS = 2000;

/** Applies a hook's answer, unless it is stale. */
export async function handleHookResult(turn: Turn, result: HookResult): Promise<void> {
  const instance = instanceOf(turn.state);
  if (!instance?.hook || instance.incarnation !== result.incarnation) return;
  const machine = await machineOf(turn, instance);
  const settle = (outcome: HookOutcome, from: Instance = instance): Accepted | undefined =>
    settleHook(machine, from, result.step, outcome, turn.now);

  const outcome = result.outcome ?? {
    kind: 'working',
    after: PAUSE_AFTER_INTERRUPTION_MS,
    memo: instance.hook.memo,
  };
  const objection = await tryAdopt(turn, machine, settle(outcome));
  if (objection && (await tryAdopt(turn, machine, settle(failed(objection), instanceOf(turn.state))))) {
    await giveUp(turn, machine, { hook: null }, 'hook-failed', objection);
  }
}

/** Fires the timeout, if the stored deadline has come. */
export async function handleDeadline(turn: Turn): Promise<void> {
  const { runtime, state, now } = turn;
  const deadline = state.instance?.deadline ?? Infinity;
  const instance = deadline <= now && instanceOf(state);
  if (!instance) return;
  const machine = await machineOf(turn, instance);
  const objection = await tryAdopt(turn, machine, expire(machine, instance, now));
  if (objection) await giveUp(turn, machine, { deadline: null }, 'timeout', objection);
  runtime.telemetry.emit('timeout', { machine: machine.name, lateMs: now - deadline });
}

/** Returns why the step cannot be adopted, if so. */
async function tryAdopt(
  turn: Turn,
  machine: Machine,
  accepted: Accepted | undefined,
): Promise<string | undefined> {
  try {
    if (accepted) await adopt(turn, machine, accepted);
    return undefined;
  } catch (error) {
    if (error instanceof Problem) return error.message;
    throw error;
  }
}

/** Ends a hook or a deadline whose event cannot be applied, and says so in the history. */
async function giveUp(
  turn: Turn,
  machine: Machine,
  ended: Partial<Instance>,
  name: string,
  why: string,
): Promise<void> {
  const instance = instanceOf(turn.state);
  if (instance)
    await adopt(
      turn,
      machine,
      drop(machine, { ...instance, ...ended }, { name, by: 'statehouse' }, why, turn.now),
    );
}
