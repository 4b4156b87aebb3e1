import { toMilliseconds } from '../base/duration.js';
import { quote } from '../base/text.js';
import { parseTime, TIME_HINT } from '../base/time.js';
import { LATEST_TIME } from './limits.js';
import { type Machine, type StateNode, TIMEOUT, type TimerRule } from './machine.js';
import type { KeptProblem, Snapshot, Timer } from './snapshot.js';

// The timers that a snapshot holds. timeouts.ts fires them.

type Holder = Pick<Snapshot, 'state' | 'enteredAt' | 'deadline' | 'timers'>;

const NONE: readonly Timer[] = [];

export function timersOf({ timers, state, deadline, enteredAt }: Holder): readonly Timer[] {
  return timers ?? (deadline === null ? NONE : [{ name: TIMEOUT, state, at: deadline, since: enteredAt }]);
}

/** Whether `deadline` alone tells of them, so that a snapshot need not list them. */
export function areImplied(
  timers: readonly Timer[],
  { state, enteredAt }: Pick<Snapshot, 'state' | 'enteredAt'>,
): boolean {
  return timers.every(
    (timer) => timer.name === TIMEOUT && timer.state === state && timer.since === enteredAt,
  );
}

export function earliest(timers: readonly Timer[]): number | null {
  let first: number | null = null;
  for (const { at } of timers) if (at !== null && (first === null || at < first)) first = at;
  return first;
}

export function isSameTimer(one: Timer, other: Timer): boolean {
  return (
    one.name === other.name && one.state === other.state && one.at === other.at && one.since === other.since
  );
}

export function ruleOf(machine: Machine, { state, name }: Timer): TimerRule | undefined {
  return state === undefined
    ? undefined
    : machine.states.get(state)?.timers.find((rule) => rule.name === name);
}

/** Empty if the instance's data turns it off. An `at` timer gets its time from `withTimeRead`. */
export function startTimer(
  { name: state }: StateNode,
  rule: TimerRule,
  data: unknown,
  now: number,
  since = now,
): Timer[] {
  const { name, after, every, override } = rule;
  const own = override?.(data as object);
  if (own === null) return [];
  const wait = own === undefined ? (after ?? every) : toMilliseconds(own);
  return [{ name, state, at: wait === undefined ? null : now + wait, since }];
}

/** An `at` timer with the time that the data gives now. Any other comes back as it is. */
export function withTimeRead(machine: Machine, timer: Timer, id: string, data: unknown): Timer {
  const read = ruleOf(machine, timer)?.at;
  if (!read) return timer;
  const given = read({ id, data: data as object, now: timer.since });
  const time = typeof given === 'string' ? parseTime(given) : given == null ? null : Math.ceil(Number(given));
  if (time === undefined || (time !== null && !(Math.abs(time) <= LATEST_TIME)))
    throw new Error(`the timer ${quote(timer.name)} needs ${TIME_HINT}`);
  const at = time === timer.firedFor ? null : time;
  return at === timer.at ? timer : { ...timer, at };
}

/** What is left of a timer that has fired. A repeating one keeps to its first time, and skips the turns it missed. */
export function afterFiring(timer: Timer, rule: TimerRule | undefined, now: number): Timer[] {
  const at = timer.at as number;
  if (rule?.every) return [{ ...timer, at: at + (Math.floor((now - at) / rule.every) + 1) * rule.every }];
  return rule?.at ? [{ ...timer, at: null, firedFor: at }] : [];
}

/** The problem of a timer whose event was refused. */
export function failureOf(
  { problems }: Pick<Snapshot, 'problems'>,
  timer: Timer,
): Extract<KeptProblem, { kind: 'timeout' }> | undefined {
  return problems?.find(
    (problem): problem is Extract<KeptProblem, { kind: 'timeout' }> =>
      problem.kind === 'timeout' &&
      (problem.timer ? isSameTimer(problem.timer, timer) : timer.name === TIMEOUT),
  );
}
