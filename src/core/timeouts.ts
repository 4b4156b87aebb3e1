import { backoff } from '../base/backoff.js';
import { formatDuration } from '../base/duration.js';
import { quote } from '../base/text.js';
import { dispatch, transact } from './dispatch.js';
import { Draft, type RaisedEvent } from './draft.js';
import { type Machine, TIMEOUT, type TimerRule } from './machine.js';
import { replaceProblem, unchanged } from './problems.js';
import type { Accepted, Snapshot, Timer } from './snapshot.js';
import { drop } from './step.js';
import { afterFiring, areImplied, earliest, failureOf, isSameTimer, ruleOf, timersOf } from './timers.js';

/** A step is pure, so trying again helps only once the data or the code has changed. */
const RETRY = { first: 10_000, longest: 3_600_000 };

/** What the history calls a timer that could not be applied. */
export const TIMER_FAILED = 'timeout-failed';

type Timed = Pick<Snapshot, 'state' | 'enteredAt' | 'deadline' | 'timers' | 'problems'>;

/** When a timer is next tried: at its time, or later if it has failed. */
export function timeoutDueAt(snapshot: Timed): number | null {
  if (!snapshot.problems) return snapshot.deadline;
  return earliest(
    timersOf(snapshot).map((timer) => ({ ...timer, at: failureOf(snapshot, timer)?.nextTry ?? timer.at })),
  );
}

/** Earliest first. */
export function dueTimers(snapshot: Timed, dueBy: number): Timer[] {
  return timersOf(snapshot)
    .filter(({ at }) => at !== null && at <= dueBy)
    .sort((a, b) => Number(a.at) - Number(b.at));
}

/** Fires the earliest timer that is due. One that has failed holds up no other. Undefined: nothing has changed. */
export function expire(machine: Machine, snapshot: Snapshot, now: number): Accepted | undefined {
  for (const timer of dueTimers(snapshot, now)) {
    const result = fireTimer(machine, snapshot, timer, now);
    if (result) return result;
  }
  return undefined;
}

/** Sends a timer's event. If that is refused, the timer stays, as a problem. */
export function fireTimer(
  machine: Machine,
  snapshot: Snapshot,
  timer: Timer,
  now: number,
): Accepted | undefined {
  if (timer.state !== undefined && !machine.states.has(timer.state))
    return failTimer(
      machine,
      snapshot,
      timer,
      `${quote(timer.state)} is not a state of ${machine.name}`,
      now,
    );
  const rule = ruleOf(machine, timer);
  const fired = withTimerFired(snapshot, timer, rule, now);
  const event = eventOf(timer, rule);
  // A repeating timer whose last event is still deferred would pile up a backlog.
  if (
    !event ||
    (rule?.every && snapshot.deferred?.some(({ name, by }) => name === event.name && by === event.by))
  )
    return skipped(fired);
  const result = transact(new Draft(machine, fired, event, now), dispatch);
  if (result.ok) return withAlarm(result);
  return rule?.every && result.code === 'guard'
    ? skipped(fired)
    : failTimer(machine, snapshot, timer, result.message, now);
}

function withTimerFired(
  snapshot: Snapshot,
  timer: Timer,
  rule: TimerRule | undefined,
  now: number,
): Snapshot {
  const all = timersOf(snapshot);
  const timers = all.toSpliced(
    all.findIndex((each) => isSameTimer(each, timer)),
    1,
    ...afterFiring(timer, rule, now),
  );
  const { timers: _, ...rest } = replaceProblem(snapshot, failureOf(snapshot, timer));
  return { ...rest, deadline: earliest(timers), ...(!areImplied(timers, snapshot) && { timers }) };
}

/** Undefined if the code has lost the timer. */
function eventOf({ name, state, at, since }: Timer, rule: TimerRule | undefined): RaisedEvent | undefined {
  if (state === undefined) return { name, by: 'timer', isOptional: true };
  if (!rule) return undefined;
  if (name !== TIMEOUT) return { name: rule.event, by: `timer:${name}`, origin: state };
  const time = at as number;
  const error = `Timed out after ${formatDuration(Math.max(time - since, 0))} in ${quote(state)}, at ${new Date(time).toISOString()}`;
  return { name: rule.event, by: 'timer', origin: state, error };
}

function skipped(snapshot: Snapshot): Accepted {
  return withAlarm(unchanged(snapshot));
}

/** The step began from a snapshot that had the next deadline already, so it may not have asked for its alarm. */
function withAlarm(result: Accepted): Accepted {
  const {
    snapshot: { deadline: at },
    effects,
  } = result;
  return at === null || effects.some(({ kind }) => kind === 'timer')
    ? result
    : { ...result, effects: [...effects, { kind: 'timer', at }] };
}

/** Keeps a timer that could not be applied. Only its first failure gets a history row. */
export function failTimer(
  machine: Machine,
  snapshot: Snapshot,
  timer: Timer,
  why: string,
  now: number,
): Accepted | undefined {
  const earlier = failureOf(snapshot, timer);
  if (earlier && earlier.nextTry > now) return undefined;
  const tries = (earlier?.tries ?? 0) + 1;
  const cause = `The ${timer.name === TIMEOUT ? 'timeout' : `timer ${quote(timer.name)}`} could not be applied: ${why}`;
  const next = replaceProblem(snapshot, earlier, {
    kind: 'timeout',
    cause,
    since: earlier?.since ?? now,
    tries,
    nextTry: now + backoff(tries, RETRY, snapshot.id),
    ...((snapshot.timers || machine.isNested) && { timer }),
  });
  return earlier ? unchanged(next) : drop(machine, next, { name: TIMER_FAILED, by: 'timer' }, cause, now);
}
