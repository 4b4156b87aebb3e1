import { backoff } from '../base/backoff.js';
import { DEFAULT_FAILURE_EVENT, type Hook, type Machine } from './machine.js';
import type { HookRun, Snapshot } from './snapshot.js';
import { handles } from './tree.js';

const SLOWLY = { first: 60_000, longest: 15 * 60_000 };
/** Other APIs commonly forget an `Idempotency-Key` after a day, and a later repeat could then charge twice. */
const DOUBT_LASTS_MS = 12 * 3_600_000;

/** Whether a passing failure is tried without end: the machine sets no limit, and has nowhere to fail to. */
export function isTriedWithoutEnd(machine: Machine, snapshot: Snapshot, run: HookRun, now: number): boolean {
  const hook = machine.hooks.get(run.name);
  if (!hook || hook.hasOwnAttempts || hook.onFailure !== undefined) return false;
  const isKeyOld = run.inDoubt && now - (run.failure?.since ?? now) > DOUBT_LASTS_MS;
  return !isKeyOld && !handles(machine, snapshot, DEFAULT_FAILURE_EVENT);
}

/** The planned call included. Null if there is no limit. */
export function attemptsLeft(machine: Machine, snapshot: Snapshot, run: HookRun, now: number): number | null {
  if (isTriedWithoutEnd(machine, snapshot, run, now)) return null;
  return Math.max((machine.hooks.get(run.name)?.attempts ?? 0) - run.attempt + 1, 1);
}

/** The wait after a failed attempt. `asked` is the hook's own wish, which a slow try may exceed. */
export function delayAfter(
  { attempts, delay, maxDelay }: Hook,
  attempt: number,
  asked: number | undefined,
  id: string,
): number {
  if (attempt < attempts) return asked ?? backoff(attempt, { first: delay, longest: maxDelay }, id);
  const policy = { first: Math.max(SLOWLY.first, delay), longest: Math.max(SLOWLY.longest, maxDelay) };
  return Math.max(asked ?? 0, backoff(attempt - attempts + 1, policy, id));
}
