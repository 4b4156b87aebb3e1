import { backoff } from '../base/backoff.js';
import { quote } from '../base/text.js';
import { delayAfter, isTriedWithoutEnd } from './attempts.js';
import { withDoubt } from './doubt.js';
import { truncate } from './draft.js';
import type { HookOutcome, HookReport } from './hook.js';
import { callAgain, hookAt, hooksOf, senderOf, withoutHook } from './hook-runs.js';
import { offerAnswer } from './leftovers.js';
import { failureEventOf, type Machine } from './machine.js';
import { unpaused } from './pause.js';
import { andThen, keep, unchanged } from './problems.js';
import type { Accepted, HookFailure, HookRun, MachineEvent, Snapshot, UntakenAnswer } from './snapshot.js';
import { drop, step } from './step.js';
import { handles } from './tree.js';

const AFTER_INTERRUPTION = { first: 2000, longest: 60_000 };

/** Applies the answer of the hook call numbered `hookStep`. Undefined: that call is stale. */
export function settleHook(
  machine: Machine,
  snapshot: Snapshot,
  hookStep: number,
  outcome: HookOutcome,
  now: number,
): Accepted | undefined {
  const found = hookAt(snapshot, hookStep);
  if (!found) return undefined;
  const atWork = unpaused(found);
  const hook = 'inDoubt' in outcome && outcome.inDoubt ? { ...atWork, inDoubt: true } : atWork;
  if (outcome.kind === 'failed')
    return (outcome.holds ? stopHook : fail)(machine, snapshot, hook, outcome.error, now);
  if (outcome.kind === 'retry') return retry(machine, snapshot, hook, outcome, now);

  const { failure: _, inDoubt: __, ...healthy } = hook;
  const next =
    outcome.kind === 'done'
      ? unchanged(withoutHook(snapshot, hook))
      : callAgain(snapshot, { ...healthy, memo: outcome.memo, attempt: 1, notBefore: now + outcome.after });
  const { event: name, data, to } = outcome;
  const { holds, reason: error, note } = outcome.kind === 'done' ? outcome : {};
  const isSaved = holds && data !== undefined;
  const result =
    name === undefined
      ? offerAnswer(machine, next.snapshot, hook.name, { data, late: false }, now)
      : step(machine, next.snapshot, { ...sentBy(hook), name, data, to, error, note, isSaved }, now);
  if (!result.ok) {
    const answer = { ...outcome, holds: holds || result.code === 'expression-failed' };
    return refuseAnswer(machine, snapshot, hook, answer, result.message, now);
  }
  const goesOn = hooksOf(result.snapshot).some(({ run }) => run === hook.run);
  return goesOn ? { ...result, effects: [...result.effects, ...next.effects] } : result;
}

function sentBy({ name, state }: HookRun): Pick<MachineEvent, 'by' | 'origin'> {
  return { by: senderOf(name), ...(state !== undefined && { origin: state }) };
}

/** Fails a hook whose answer cannot be applied. The outside work is done, so the answer's data is kept. */
export function refuseAnswer(
  machine: Machine,
  snapshot: Snapshot,
  hook: HookRun,
  { event, data, holds }: HookReport & { readonly holds?: boolean },
  why: string,
  now: number,
  failure?: string,
): Accepted {
  const error = `The answer of the hook ${quote(hook.name)} was refused: ${why}`;
  const answer = { event, data, late: false };
  const kept = offerAnswer(machine, snapshot, hook.name, answer, now, { failure, refusal: why });
  const isKeptWhole = kept.snapshot.problems?.some(
    (problem) => problem.kind === 'answer' && problem.answer === answer,
  );
  return andThen(kept, (next) => {
    if (!hooksOf(next).some(({ run }) => run === hook.run)) return undefined;
    if (!holds) return fail(machine, next, hook, error, now);
    const ended = withoutHook(next, hook);
    return isKeptWhole ? unchanged(ended) : holdAnswer(machine, ended, hook, answer, error, now);
  });
}

/** Keeps an answer whose event was refused, for `retry` to send again. */
export function holdAnswer(
  machine: Machine,
  snapshot: Snapshot,
  { name: hook, state = snapshot.state }: Pick<HookRun, 'name' | 'state'>,
  answer: UntakenAnswer,
  cause: string,
  now: number,
): Accepted {
  const event = { name: 'answer-refused', by: senderOf(hook) };
  return keep(machine, snapshot, event, { kind: 'answer', cause, since: now, hook, answer, state }, now);
}

/**
 * Plans a call again that the service could not make or finish. That costs no attempt, unless the process
 * keeps ending during this hook's calls, which the hook itself may be causing.
 */
export function interruptHook(
  machine: Machine,
  snapshot: Snapshot,
  run: HookRun,
  { cause, crashed }: { cause: string; crashed?: boolean },
  now: number,
): Accepted {
  const hook = {
    ...unpaused(run),
    ...(crashed && machine.hooks.get(run.name)?.isWrite && { inDoubt: true }),
  };
  if (crashed && hook.failure?.crashed) return retry(machine, snapshot, hook, { error: cause, crashed }, now);
  const interruptions = (hook.failure?.interruptions ?? 0) + 1;
  const failure = { ...failureOf(hook, cause, now), interruptions, crashed };
  const notBefore = now + backoff(interruptions, AFTER_INTERRUPTION, snapshot.id);
  return callAgain(snapshot, { ...hook, failure, notBefore });
}

function retry(
  machine: Machine,
  snapshot: Snapshot,
  hook: HookRun,
  { error, after, crashed }: { error: string; after?: number; crashed?: boolean },
  now: number,
): Accepted {
  const policy = machine.hooks.get(hook.name);
  const { attempt } = hook;
  const summary = attempt > 1 ? `${error} (tried ${attempt} times)` : error;
  // A hook that may be ending the process is not left to do so for ever.
  const goesOn = !crashed && isTriedWithoutEnd(machine, snapshot, hook, now);
  if (!policy || (attempt >= policy.attempts && !goesOn)) return fail(machine, snapshot, hook, summary, now);
  const failure = { ...failureOf(hook, error, now), crashed };
  const notBefore = now + delayAfter(policy, attempt, after, snapshot.id);
  const planned = callAgain(snapshot, { ...hook, failure, attempt: attempt + 1, notBefore });
  if (attempt !== policy.attempts) return planned;
  const event = { name: 'hook-failed', by: senderOf(hook.name) };
  return andThen(planned, (next) =>
    drop(machine, next, event, `${summary}. It goes on being tried, slowly`, now),
  );
}

function failureOf({ failure }: HookRun, cause: string, now: number): HookFailure {
  return { cause: truncate(cause), since: failure?.since ?? now };
}

function fail(machine: Machine, snapshot: Snapshot, hook: HookRun, error: string, now: number): Accepted {
  const name = failureEventOf(machine, hook.name);
  // The default event is sent only where it is handled. A named one is always sent, so that a refusal shows.
  const isNamed = machine.hooks.get(hook.name)?.onFailure !== undefined;
  if (!isNamed && !handles(machine, snapshot, name)) return stopHook(machine, snapshot, hook, error, now);
  const problems = withDoubt(snapshot.problems ?? [], hook, error, now);
  const ended = { ...withoutHook(snapshot, hook), problems };
  const result = step(machine, ended, { ...sentBy(hook), name, error }, now);
  return result.ok ? result : stopHook(machine, snapshot, hook, `${error} (${result.message})`, now);
}

/** Ends a hook at work with no event, and keeps it as a problem. */
export function stopHook(
  machine: Machine,
  snapshot: Snapshot,
  run: HookRun,
  cause: string,
  now: number,
): Accepted {
  const { failure, ...hook } = run;
  const event = { name: 'hook-failed', by: senderOf(hook.name) };
  return keep(
    machine,
    withoutHook(snapshot, run),
    event,
    { kind: 'hook', cause, since: failure?.since ?? now, hook },
    now,
  );
}
