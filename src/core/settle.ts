import { backoff } from '../base/backoff.js';
import { formatDuration } from '../base/duration.js';
import { quote } from '../base/text.js';
import type { HookOutcome } from './hook.js';
import { failureEventOf, handles, type Machine } from './machine.js';
import type { Accepted, HookRun, Snapshot } from './snapshot.js';
import { drop, step, stepOrDrop } from './step.js';

/** Sends the state's timeout event if the deadline has come. Undefined: nothing is due. */
export function expire(machine: Machine, snapshot: Snapshot, now: number): Accepted | undefined {
  const { state, deadline, enteredAt } = snapshot;
  if (deadline === null || deadline > now) return undefined;
  const withoutDeadline = { ...snapshot, deadline: null };
  const timeout = machine.states.get(state)?.timeout;
  if (!timeout) return { ok: true, snapshot: withoutDeadline, effects: [] };
  const error = `Timed out after ${formatDuration(Math.max(deadline - enteredAt, 0))} in ${quote(state)}, at ${new Date(deadline).toISOString()}`;
  return stepOrDrop(machine, withoutDeadline, { name: timeout.event, by: 'timer', error }, now);
}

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

  const next =
    outcome.kind === 'done'
      ? { ok: true as const, snapshot: { ...snapshot, hook: null }, effects: [] }
      : callAgain(snapshot, { ...hook, memo: outcome.memo, attempt: 1, notBefore: now + outcome.after });
  if (outcome.event === undefined) return next;

  const { event: name, data, to } = outcome;
  const result = step(machine, next.snapshot, { name, data, to, by: senderOf(hook) }, now);
  if (!result.ok)
    return fail(
      machine,
      snapshot,
      hook,
      `The answer of the hook ${quote(hook.name)} was refused: ${result.message}`,
      now,
    );
  const hookContinues = result.snapshot.hook !== null && result.snapshot.hook === next.snapshot.hook;
  return hookContinues ? { ...result, effects: [...result.effects, ...next.effects] } : result;
}

function retry(
  machine: Machine,
  snapshot: Snapshot,
  hook: HookRun,
  { error, after }: Extract<HookOutcome, { kind: 'retry' }>,
  now: number,
): Accepted {
  const policy = machine.hooks.get(hook.name);
  if (!policy || hook.attempt >= policy.attempts) {
    return fail(
      machine,
      snapshot,
      hook,
      hook.attempt > 1 ? `${error} (tried ${hook.attempt} times)` : error,
      now,
    );
  }
  const delay =
    after ?? backoff(hook.attempt, { first: policy.delay, longest: policy.maxDelay }, snapshot.id);
  return callAgain(snapshot, { ...hook, attempt: hook.attempt + 1, notBefore: now + delay });
}

function callAgain(snapshot: Snapshot, hook: HookRun): Accepted {
  const hookStep = snapshot.hookStep + 1;
  return {
    ok: true,
    snapshot: { ...snapshot, hook, hookStep },
    effects: [{ kind: 'hook', step: hookStep, hook }],
  };
}

function fail(machine: Machine, snapshot: Snapshot, hook: HookRun, error: string, now: number): Accepted {
  const idle = { ...snapshot, hook: null };
  const name = failureEventOf(machine, hook.name);
  // The default event is sent only where it is handled. A named one is always sent, so that a refusal shows.
  const isNamed = machine.hooks.get(hook.name)?.onFailure !== undefined;
  if (!isNamed && !handles(machine, snapshot.state, name))
    return drop(machine, idle, { name: 'hook-failed', by: senderOf(hook) }, error, now);
  return stepOrDrop(machine, idle, { name, by: senderOf(hook), error }, now);
}

function senderOf(hook: HookRun): string {
  return `hook:${hook.name}`;
}
