import { backoff } from '../base/backoff.js';
import { quote } from '../base/text.js';
import { senderOf, truncate } from './draft.js';
import type { HookOutcome } from './hook.js';
import { offerAnswer } from './leftovers.js';
import { failureEventOf, handles, type Machine } from './machine.js';
import { andThen, keep, unchanged } from './problems.js';
import type { Accepted, HookFailure, HookRun, Snapshot } from './snapshot.js';
import { step } from './step.js';

const AFTER_INTERRUPTION = { first: 2000, longest: 60_000 };

type Answer = Extract<HookOutcome, { kind: 'done' | 'working' }>;

/** Applies the answer of the hook call numbered `hookStep`. Undefined: that call is stale. */
export function settleHook(
  machine: Machine,
  snapshot: Snapshot,
  hookStep: number,
  outcome: HookOutcome,
  now: number,
): Accepted | undefined {
  const { hook } = snapshot;
  if (!hook || hookStep !== snapshot.hookStep) return undefined;
  if (outcome.kind === 'failed') return fail(machine, snapshot, hook, outcome.error, now);
  if (outcome.kind === 'retry') return retry(machine, snapshot, hook, outcome, now);

  const { failure: _, ...healthy } = hook;
  const next =
    outcome.kind === 'done'
      ? unchanged({ ...snapshot, hook: null })
      : callAgain(snapshot, { ...healthy, memo: outcome.memo, attempt: 1, notBefore: now + outcome.after });
  const { event: name, data, to } = outcome;
  const result =
    name === undefined
      ? offerAnswer(machine, next.snapshot, hook.name, { data, late: false }, now)
      : step(machine, next.snapshot, { name, data, to, by: senderOf(hook.name) }, now);
  if (!result.ok) return refuseAnswer(machine, snapshot, outcome, result.message, now);
  const hookContinues = result.snapshot.hook !== null && result.snapshot.hook === next.snapshot.hook;
  return hookContinues ? { ...result, effects: [...result.effects, ...next.effects] } : result;
}

/** Fails the hook at work, whose answer cannot be applied. The outside work is done, so the answer's data is kept. */
export function refuseAnswer(
  machine: Machine,
  snapshot: Snapshot,
  { event, data }: Answer,
  why: string,
  now: number,
  failure?: string,
): Accepted {
  const { hook } = snapshot;
  if (!hook) return unchanged(snapshot);
  const error = `The answer of the hook ${quote(hook.name)} was refused: ${why}`;
  const kept = offerAnswer(machine, snapshot, hook.name, { event, data, late: false }, now, {
    failure,
    refusal: why,
  });
  return andThen(kept, (next) => (next.hook === hook ? fail(machine, next, hook, error, now) : undefined));
}

/**
 * Plans a call again that the service could not make or finish. That costs no attempt, unless the process
 * keeps ending during this hook's calls, which the hook itself may be causing.
 */
export function interruptHook(
  machine: Machine,
  snapshot: Snapshot,
  { cause, crashed }: { cause: string; crashed?: boolean },
  now: number,
): Accepted {
  const { hook } = snapshot;
  if (!hook) return unchanged(snapshot);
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
  if (!policy || hook.attempt >= policy.attempts)
    return fail(
      machine,
      snapshot,
      hook,
      hook.attempt > 1 ? `${error} (tried ${hook.attempt} times)` : error,
      now,
    );
  const delay =
    after ?? backoff(hook.attempt, { first: policy.delay, longest: policy.maxDelay }, snapshot.id);
  const failure = { ...failureOf(hook, error, now), crashed };
  return callAgain(snapshot, { ...hook, failure, attempt: hook.attempt + 1, notBefore: now + delay });
}

function failureOf({ failure }: HookRun, cause: string, now: number): HookFailure {
  return { cause: truncate(cause), since: failure?.since ?? now };
}

export function callAgain(snapshot: Snapshot, hook: HookRun): Accepted {
  const hookStep = snapshot.hookStep + 1;
  return {
    ok: true,
    snapshot: { ...snapshot, hook, hookStep },
    effects: [{ kind: 'hook', step: hookStep, hook }],
  };
}

function fail(machine: Machine, snapshot: Snapshot, hook: HookRun, error: string, now: number): Accepted {
  const name = failureEventOf(machine, hook.name);
  // The default event is sent only where it is handled. A named one is always sent, so that a refusal shows.
  const isNamed = machine.hooks.get(hook.name)?.onFailure !== undefined;
  if (!isNamed && !handles(machine, snapshot.state, name)) return stopHook(machine, snapshot, error, now);
  const result = step(machine, { ...snapshot, hook: null }, { name, by: senderOf(hook.name), error }, now);
  return result.ok ? result : stopHook(machine, snapshot, `${error} (${result.message})`, now);
}

/** Ends the hook at work with no event, and keeps it as a problem. */
export function stopHook(machine: Machine, snapshot: Snapshot, cause: string, now: number): Accepted {
  if (!snapshot.hook) return unchanged(snapshot);
  const { failure, ...hook } = snapshot.hook;
  const event = { name: 'hook-failed', by: senderOf(hook.name) };
  return keep(
    machine,
    { ...snapshot, hook: null },
    event,
    { kind: 'hook', cause, since: failure?.since ?? now, hook },
    now,
  );
}
