import { backoff } from '../base/backoff.js';
import { formatDuration } from '../base/duration.js';
import { quote } from '../base/text.js';
import type { Machine } from './machine.js';
import { findProblem, replaceProblem, unchanged } from './problems.js';
import type { Accepted, Snapshot } from './snapshot.js';
import { drop, step } from './step.js';

/** A step is pure, so trying again helps only once the data or the code has changed. */
const RETRY = { first: 10_000, longest: 3_600_000 };

/** When the timeout is next tried: at the deadline, or later if it has failed. */
export function timeoutDueAt(snapshot: Pick<Snapshot, 'deadline' | 'problems'>): number | null {
  return findProblem(snapshot, 'timeout')?.nextTry ?? snapshot.deadline;
}

/**
 * Sends the state's timeout event if the deadline has come. If that is refused, the deadline stays, as a problem.
 * Undefined: nothing has changed.
 */
export function expire(machine: Machine, snapshot: Snapshot, now: number): Accepted | undefined {
  const { state, deadline, enteredAt } = snapshot;
  if (deadline === null || deadline > now) return undefined;
  const fired = { ...replaceProblem(snapshot, findProblem(snapshot, 'timeout')), deadline: null };
  const node = machine.states.get(state);
  if (!node) return failTimeout(machine, snapshot, `${quote(state)} is not a state of ${machine.name}`, now);
  if (!node.timeout) return unchanged(fired);
  const error = `Timed out after ${formatDuration(Math.max(deadline - enteredAt, 0))} in ${quote(state)}, at ${new Date(deadline).toISOString()}`;
  const result = step(machine, fired, { name: node.timeout.event, by: 'timer', error }, now);
  return result.ok ? result : failTimeout(machine, snapshot, result.message, now);
}

/** Keeps a timeout that could not be applied. Only its first failure gets a history row. */
export function failTimeout(
  machine: Machine,
  snapshot: Snapshot,
  why: string,
  now: number,
): Accepted | undefined {
  const earlier = findProblem(snapshot, 'timeout');
  if (earlier && earlier.nextTry > now) return undefined;
  const tries = (earlier?.tries ?? 0) + 1;
  const cause = `The timeout could not be applied: ${why}`;
  const nextTry = now + backoff(tries, RETRY, snapshot.id);
  const next = replaceProblem(snapshot, earlier, {
    kind: 'timeout',
    cause,
    since: earlier?.since ?? now,
    tries,
    nextTry,
  });
  return earlier ? unchanged(next) : drop(machine, next, { name: 'timeout-failed', by: 'timer' }, cause, now);
}
