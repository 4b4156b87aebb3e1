import { messageOf } from '../../base/errors.js';
import { digest, entityKey } from '../address.js';
import { neededAlarm, needsHookStart, noteSetback } from '../entity/agenda.js';
import { forgetDelivered } from '../entity/mail.js';
import type { EntityState } from '../entity/state.js';
import { promptly, type Turn } from '../entity/turn.js';
import type { HookCall, Operation } from '../operations.js';
import { publish, releaseClaims } from './publish.js';

/** Forgetting an alarm is harmless: at worst a second one is started for the same time. */
const KEPT_ALARMS = 4;

export type Signal = (key: string, operation: Operation) => void;

/**
 * Carries out the effects of `committed`, the state as it stood before this batch.
 * What earlier operations of the batch added may yet be lost, and waits for the next flush.
 */
export async function flush(turn: Turn, committed: EntityState, signal: Signal): Promise<void> {
  const { runtime, state, now } = turn;
  const attempt = async (work: () => Promise<void>): Promise<boolean> => {
    try {
      await work();
      return true;
    } catch (error) {
      runtime.log.warn('A flush failed and will be retried', { ...state.address, error: messageOf(error) });
      noteSetback(state, now);
      return false;
    }
  };

  const flushed = await attempt(async () => {
    await releaseClaims(turn, committed);
    await publish(turn, committed);
    for (const message of state.messages.splice(0, committed.messages.length))
      signal(entityKey(message.address), message);
    await startHook(turn, committed);
    await forgetDelivered(turn);
  });
  const isTimeoutStuck = (state.instance?.deadline ?? Infinity) <= now;
  if (flushed && state.parked.length === 0 && !isTimeoutStuck) state.setback = null;
  await attempt(() => startAlarm(turn));
}

async function startHook({ runtime, key, state, now }: Turn, committed: EntityState): Promise<void> {
  const { instance, address } = committed;
  if (!instance?.hook || !needsHookStart(state, now)) return;
  const { incarnation, hookStep: step, hook } = instance;
  if (incarnation !== state.instance?.incarnation || step !== state.instance.hookStep) return;

  const call = JSON.stringify({ address, incarnation, step } satisfies HookCall);
  const notBefore = hook.notBefore > now ? hook.notBefore : undefined;
  await promptly(
    'Starting a hook',
    runtime.engine.startHook(`hook-${digest(call)}`, { key, call, notBefore }),
  );
  state.started = { incarnation, step, at: now };
}

async function startAlarm({ runtime, key, state, now }: Turn): Promise<void> {
  const at = neededAlarm(state, now);
  if (at === undefined) return;
  await promptly('Starting an alarm', runtime.engine.startAlarm({ key, at }));
  state.alarms = [at, ...state.alarms].slice(0, KEPT_ALARMS);
}
