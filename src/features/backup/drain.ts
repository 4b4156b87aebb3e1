import { MAX_HOOK_TIMEOUT_MS } from '../../core/limits.js';
import type { Services } from '../../kit/services.js';
import { haveProbesArrived, PROBE_MACHINE, sendProbes } from '../../runtime/durable/probes.js';
import { readEntity, type StoredEntity } from '../../runtime/durable/stored-entity.js';
import {
  awaitedCalls,
  currentCalls,
  findCall,
  REPORT_MARGIN_MS,
  startedCalls,
} from '../../runtime/entity/calls.js';
import type { Hold } from '../../runtime/holds.js';
import { answeredCalls } from './restored-entity.js';

// Whether a held service has come to rest.

/** Well within the time for which a hold is renewed. */
const PATIENCE_MS = 3000;

/** Waits a little for the queues to empty. Gives what it is still waiting for, if anything. */
export async function queuesAtWork(
  services: Services,
  { since }: Hold,
  probeId: string,
): Promise<string | undefined> {
  const { engine, holds, settings } = services;
  if ((await engine.backlog()) !== undefined)
    return (await soon(services, async () => (await engine.backlog()) === 0))
      ? undefined
      : 'Waiting for queued events';
  // A message that a crashed worker had taken is in no queue until its time is up.
  const drainedAt = since + holds.noticedMs + settings.drainTimeMs;
  if (!(await soon(services, async () => Date.now() >= drainedAt)))
    return `Waiting ${Math.ceil((drainedAt - Date.now()) / 1000)} s more for the queues to drain`;
  if (await haveProbesArrived(services, probeId)) return undefined;
  await sendProbes(services, probeId);
  return (await soon(services, () => haveProbesArrived(services, probeId), 5 * PATIENCE_MS))
    ? undefined
    : 'Waiting for the engine to catch up';
}

async function soon(
  { waiters }: Services,
  isOver: () => Promise<boolean>,
  timeoutMs = PATIENCE_MS,
): Promise<boolean> {
  const check = async (): Promise<true | undefined> => (await isOver()) || undefined;
  return (await waiters.waitFor({ topic: 'drain', check, timeoutMs, longestPauseMs: 500 })) ?? false;
}

/** True if a call of a hook may have left before the hold, and has not answered yet. */
export function hasOpenCall({ holds }: Services, { since }: Hold, entity: StoredEntity): boolean {
  const { state } = entity;
  const lastCallAt = since + holds.noticedMs;
  if (!state?.started || Date.now() > lastCallAt + MAX_HOOK_TIMEOUT_MS + REPORT_MARGIN_MS) return false;
  const due = [
    ...currentCalls(state).filter(({ hook }) => hook.notBefore <= lastCallAt),
    ...awaitedCalls(state),
  ];
  return due.some((call) => findCall(startedCalls(state), call) && !findCall(answeredCalls(entity), call));
}

/** For an entity that was touched after the queues had seemed empty. A timer, or a call that was put off, changes nothing. */
export function hasChangedSince(restedAt: number, stored: unknown): boolean {
  const { state, held } = readEntity(stored);
  return state?.address.machine !== PROBE_MACHINE && (!held || (held.requestAt ?? 0) >= restedAt);
}
