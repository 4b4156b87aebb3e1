import { backoff } from '../base/backoff.js';
import { callAgain, hooksOf, hurry, withHooks } from './hook-runs.js';
import { andThen, unchanged } from './problems.js';
import type { Accepted, HookRun, Snapshot } from './snapshot.js';

// While a machine's hooks are paused, a call that is due is put off. Resuming wakes it. It also looks again by
// itself, soon at first, since a resume can miss a call that is being put off at that moment.

const LOOK_AGAIN = { first: 3000, longest: 3_600_000, factor: 4 };

/** Costs the run no attempt. */
export function putOff(snapshot: Snapshot, run: HookRun, now: number): Accepted {
  const pauses = (run.pauses ?? 0) + 1;
  return callAgain(snapshot, { ...run, pauses, notBefore: now + backoff(pauses, LOOK_AGAIN, snapshot.id) });
}

export function unpaused({ pauses: _, ...run }: HookRun): HookRun {
  return run;
}

/** Makes the calls that were put off. */
export function resumeHooks(snapshot: Snapshot, now: number): Accepted {
  const runs = hooksOf(snapshot);
  return runs
    .filter(({ pauses }) => pauses)
    .reduce(
      (result, run) => andThen(result, (next) => hurry(next, unpaused(run), now)),
      unchanged(withHooks(snapshot, runs.map(unpaused))),
    );
}
