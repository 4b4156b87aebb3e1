import type { Accepted, HookRun, Snapshot } from './snapshot.js';

// Each active state can have one hook at work. A snapshot holds the first apart, as a flat machine always has.

type Holder = Pick<Snapshot, 'hook' | 'otherHooks' | 'hookStep'>;

const NONE: readonly HookRun[] = [];
/** A call that is due this soon may have left already, by another worker's clock. */
const ABOUT_TO_LEAVE_MS = 2000;

export function hooksOf({ hook, otherHooks = NONE }: Holder): readonly HookRun[] {
  return hook ? [hook, ...otherHooks] : NONE;
}

/** The number of the run's current call. */
export function stepOf({ hookStep }: Pick<Snapshot, 'hookStep'>, run: HookRun): number {
  return run.step ?? hookStep;
}

/** The hook at work whose current call has this number. */
export function hookAt(holder: Holder, step: number): HookRun | undefined {
  return hooksOf(holder).find((run) => stepOf(holder, run) === step);
}

export function withoutHook(snapshot: Snapshot, run: HookRun): Snapshot {
  return withHooks(
    snapshot,
    hooksOf(snapshot).filter((each) => each.run !== run.run),
  );
}

/** Plans the next call of a run, in place of its last if it is at work. */
export function callAgain(snapshot: Snapshot, run: HookRun): Accepted {
  const step = snapshot.hookStep + 1;
  const hook = run.step === undefined ? run : { ...run, step };
  const others = hooksOf(snapshot).filter((each) => each.run !== run.run);
  const hooks = [...others, hook].sort((a, b) => a.run - b.run);
  return {
    ok: true,
    snapshot: withHooks({ ...snapshot, hookStep: step }, hooks),
    effects: [{ kind: 'hook', step, hook }],
  };
}

/** Plans a run's next call for now, unless it is about to be made anyway. */
export function hurry(snapshot: Snapshot, run: HookRun, now: number): Accepted | undefined {
  return run.notBefore > now + ABOUT_TO_LEAVE_MS
    ? callAgain(snapshot, { ...run, notBefore: now })
    : undefined;
}

export function withHooks(
  { otherHooks: _, ...snapshot }: Snapshot,
  [hook, ...otherHooks]: readonly HookRun[],
): Snapshot {
  return { ...snapshot, hook: hook ?? null, ...(otherHooks.length > 0 && { otherHooks }) };
}

/** The `by` of an event that a hook sends. */
export function senderOf(hook: string): string {
  return `hook:${hook}`;
}

/** Whether two calls are for different regions of one parallel state, so that neither waits for the other. */
export function inOtherRegions(one: readonly string[] = [], other: readonly string[] = []): boolean {
  const parting = one.findIndex((name, index) => name !== other[index]);
  return parting % 2 === 1;
}
