import { messageOf } from '../../base/errors.js';
import { findProblem } from '../../core/problems.js';
import type { Operation } from '../operations.js';
import { MachineNotLoadedError } from '../runtime.js';
import { stopAwaiting } from './calls.js';
import { forgetLost, forgetOverdueCalls, isWaitingForRetry, scheduleRetry } from './due-work.js';
import type { WithLookups } from './lookups.js';
import { requireRoomToSend } from './messages.js';
import { enqueue, overtakes, queueLength, refill, showParked } from './queue.js';
import { handleRequest } from './requests.js';
import { handleDeadline, handleHookResult } from './results.js';
import { copyOf, type EntityState, type Queued } from './state.js';
import type { Report, Surroundings, Turn } from './turn.js';

/** Every operation but `flush` and `restore`, which only carry out earlier decisions. */
export type Input = Exclude<Operation, { op: 'flush' | 'restore' }>;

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
  { key, now, secrets, traceparent }: Surroundings,
): WithLookups<Decision> {
  const turn: Turn = { key, now, secrets, traceparent, state: copyOf(before), reports: [] };
  const { state, reports } = turn;
  if (operation.op === 'audit') audit(turn, operation);
  else if (operation.op === 'lost') forgetLost(state, operation);
  else {
    receive(state, operation, now);
    stopAwaiting(state, ({ until }) => until <= now);
    if (operation.op === 'wake') forgetOverdueCalls(state, now);
    yield* workOrPark(turn, operation.op === 'wake' || overtakes(operation));
  }
  return { state, reports };
}

/** Keeps an operation for later, unexamined. For when the app cannot start. */
export function park(before: EntityState, operation: Operation, now: number): EntityState {
  const state = copyOf(before);
  receive(state, operation, now);
  scheduleRetry(state, now);
  return state;
}

/** Requests and results join the queue. A wake-up only shows that the alarms up to now have fired. */
function receive(state: EntityState, operation: Operation, now: number): void {
  if (operation.op === 'request' || operation.op === 'result') enqueue(state, operation, now);
  if (operation.op === 'lost') forgetLost(state, operation);
  if (operation.op === 'wake') state.alarms = state.alarms.filter((at) => at > now);
}

/** Unless it is `urgent`, an operation that finds others parked waits for their retry. */
function* workOrPark(turn: Turn, urgent: boolean): WithLookups<void> {
  const { state, now } = turn;
  const parked = state.instance ? findProblem(state.instance, 'parked') : undefined;
  if (!urgent && queueLength(state) > 1 && isWaitingForRetry(state, now)) return showParked(state, parked);
  try {
    yield* handleQueue(turn);
    // One chunk at a time keeps the outbox small. The next follows at once.
    if (state.spill) state.setback = { count: 0, retryAt: now };
    else if (urgent || parked) yield* handleDeadline(turn, now);
    showParked(state);
  } catch (error) {
    turn.reports.push({ kind: 'parked', error });
    scheduleRetry(state, now);
    showParked(state, { cause: messageOf(error), since: parked?.since ?? now });
  }
}

/** An operation leaves the queue only once it is handled, so one that throws stays at the front. */
function* handleQueue(turn: Turn): WithLookups<void> {
  const { state } = turn;
  if (state.parked.length === 0) yield* refill(turn);
  for (let next = state.parked[0]; next; state.parked.shift(), next = state.parked[0]) {
    if (!overtakes(next)) {
      showParked(state);
      yield* requireRoomToSend(turn);
      yield* fireTimeoutsBefore(turn, next);
    }
    yield* next.op === 'request' ? handleRequest(turn, next) : handleHookResult(turn, next);
  }
}

/** An alarm can be far behind, and what was queued after a deadline must not get ahead of it. */
function* fireTimeoutsBefore(turn: Turn, operation: Queued): WithLookups<void> {
  const queuedAt = Math.min(operation.at ?? turn.now, turn.now);
  try {
    yield* handleDeadline(turn, queuedAt);
  } catch (error) {
    // An instance whose state the machine has lost can still be deleted.
    const isDeletion = operation.op === 'request' && operation.intent.kind === 'delete';
    if (!isDeletion || !(error instanceof MachineNotLoadedError)) throw error;
  }
}

/** Frees a claim in this entity's name that its instance does not hold. */
function audit({ state, now }: Turn, { claim, revision = 0 }: Extract<Input, { op: 'audit' }>): void {
  if (state.claims.includes(claim)) return;
  // A crashed batch wrote this claim with a revision that we never stored. Raise ours above it, or
  // `releaseClaim` will skip it.
  state.revision = Math.max(state.revision + 1, now * 1000, revision);
  state.releases.push(claim);
}
