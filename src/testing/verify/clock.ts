import { type Machine, type Timer, timersOf } from '../../core/index.js';
import { earliest, isSameTimer, ruleOf } from '../../core/timers.js';
import type { EntityState } from '../../runtime/entity/state.js';

// Any time may pass between two steps. So a timer can be the next to fire, unless another is bound to come first.

export function enabledTimers(machine: Machine, { instance }: EntityState): Timer[] {
  const timers = instance ? timersOf(instance).filter(({ at }) => at !== null) : [];
  const lengthOf = ({ at, since }: Timer): number => Number(at) - since;
  function precedes(other: Timer, timer: Timer): boolean {
    const [first, second] = [ruleOf(machine, other), ruleOf(machine, timer)];
    // One that repeats would hold up the rest for ever, and a date in the data may be any date.
    if (first?.every || first?.at || second?.at) return false;
    return other.since <= timer.since && lengthOf(other) < lengthOf(timer);
  }
  return timers.filter((timer) => !timers.some((other) => precedes(other, timer)));
}

/** The entity as it would be, had its other timers been started late enough not to be due by `now`. */
export function withOnlyDue(entity: EntityState, due: Timer, now: number): EntityState {
  const { instance } = entity;
  if (!instance?.timers) return entity;
  const timers = instance.timers.map((timer) => {
    if (timer.at === null || timer.at > now || isSameTimer(timer, due)) return timer;
    return { ...timer, at: now + 1, since: timer.since + now + 1 - timer.at };
  });
  return { ...entity, instance: { ...instance, timers, deadline: earliest(timers) } };
}
