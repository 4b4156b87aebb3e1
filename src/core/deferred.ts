import { quote } from '../base/text.js';
import type { Machine } from './machine.js';
import { andThen, keep } from './problems.js';
import type { Accepted, DeferredEvent, Snapshot, StepResult } from './snapshot.js';
import { step } from './step.js';
import { activeStates, lostState } from './tree.js';

// Each replay is a step of its own, so that one which is refused does not undo the event that let it through.

/**
 * Replays the oldest event that no active state defers any more. Undefined if there is none.
 * `failure` is why its step could not be stored, when a caller has tried that already.
 */
export function replayNext(
  machine: Machine,
  snapshot: Snapshot,
  now: number,
  failure?: string,
): Accepted | undefined {
  const { deferred, ...rest } = snapshot;
  if (!deferred || lostState(machine, snapshot) !== undefined) return undefined;
  const held = activeStates(machine, snapshot).flatMap((name) => machine.states.get(name)?.defer ?? []);
  const event = deferred.find(({ name }) => !held.includes(name));
  if (!event) return undefined;
  const others = deferred.filter((each) => each !== event);
  return replay(machine, others.length > 0 ? { ...rest, deferred: others } : rest, event, now, failure);
}

/** It was acknowledged long ago, so a refusal becomes a problem. */
export function replay(
  machine: Machine,
  snapshot: Snapshot,
  event: DeferredEvent,
  now: number,
  failure?: string,
): Accepted {
  const result = failure === undefined ? step(machine, snapshot, event, now) : undefined;
  if (result?.ok) return result;
  const cause = `The deferred event ${quote(event.name)} was refused: ${result?.message ?? failure}`;
  return keep(
    machine,
    snapshot,
    { name: 'deferred-refused', by: event.by },
    { kind: 'deferred', cause, since: now, event },
    now,
  );
}

/** A step, followed by the replays that it lets through. The sender still gets the first step's answer. */
export function withReplays<Result extends StepResult | undefined>(
  machine: Machine,
  result: Result,
  now: number,
): Result {
  if (!result?.ok || !result.snapshot.deferred) return result;
  let all: Accepted = result;
  // A replay may raise an event that is deferred in turn, so only those that wait now are counted.
  for (const _ of result.snapshot.deferred)
    all = andThen(all, (snapshot) => replayNext(machine, snapshot, now));
  return { ...result, snapshot: all.snapshot, effects: all.effects };
}
