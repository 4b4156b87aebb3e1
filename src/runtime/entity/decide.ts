import type { Operation } from '../operations.js';
import { isHookOverdue, scheduleRetry } from './due-work.js';
import type { WithLookups } from './lookups.js';
import { handleRequest } from './requests.js';
import { handleDeadline, handleHookResult } from './results.js';
import { copyOf, type EntityState } from './state.js';
import type { Report, Surroundings, Turn } from './turn.js';

/** Every operation but `flush`, which only carries out earlier decisions. */
export type Input = Exclude<Operation, { op: 'flush' }>;

/**
 * Commit `state` first. Only then do the work that it asks for: its outbox (see outbox.ts), and its hook call
 * and alarm (see due-work.ts).
 */
export interface Decision {
  readonly state: EntityState;
  readonly reports: readonly Report[];
}

/**
 * All that an entity decides about one operation. It reads no clock, does no I/O and changes no argument.
 * It never throws: an operation that cannot be handled now is parked in the state, in order, with a retry.
 */
export function* decide(
  before: EntityState,
  operation: Input,
  { key, now, secrets }: Surroundings,
): WithLookups<Decision> {
  const turn: Turn = { key, now, secrets, state: copyOf(before), reports: [] };
  const { state, reports } = turn;
  if (operation.op === 'audit') audit(turn, operation.claim);
  else {
    enqueue(state, operation, now);
    if (operation.op === 'wake' && isHookOverdue(state, now)) state.started = null;
    const waitsForRetry =
      operation.op !== 'wake' && state.parked.length > 1 && (state.setback?.retryAt ?? 0) > now;
    try {
      if (!waitsForRetry) yield* handleParked(turn);
      if (operation.op === 'wake') yield* handleDeadline(turn);
    } catch (error) {
      reports.push({ kind: 'parked', error });
      scheduleRetry(state, now);
    }
  }
  return { state, reports };
}

/** Keeps an operation for later, unexamined. For when the app cannot start. */
export function park(before: EntityState, operation: Operation, now: number): EntityState {
  const state = copyOf(before);
  enqueue(state, operation, now);
  scheduleRetry(state, now);
  return state;
}

/** Requests and results join the queue. A wake-up only shows that the alarms up to now have fired. */
function enqueue(state: EntityState, operation: Operation, now: number): void {
  if (operation.op === 'request' || operation.op === 'result') state.parked.push(operation);
  if (operation.op === 'wake') state.alarms = state.alarms.filter((at) => at > now);
}

/** An operation leaves the queue only once it is handled, so one that throws stays at the front. */
function* handleParked(turn: Turn): WithLookups<void> {
  const { parked } = turn.state;
  for (let next = parked[0]; next; parked.shift(), next = parked[0])
    yield* next.op === 'request' ? handleRequest(turn, next) : handleHookResult(turn, next);
}

/** Frees a claim in this entity's name that its instance does not hold. */
function audit({ state, now }: Turn, claim: string): void {
  if (state.claims.includes(claim)) return;
  // A crashed batch wrote this claim with a revision that we never stored. Raise ours above it, or
  // `releaseClaim` will skip it.
  state.revision = Math.max(state.revision + 1, now * 1000);
  state.releases.push(claim);
}
