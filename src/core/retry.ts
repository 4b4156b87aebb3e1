import { quote } from '../base/text.js';
import { countAsEnded, groupOf, settleChild } from './child-ends.js';
import { childIn } from './children.js';
import { finishEvent, supersedeHooks } from './commit.js';
import { replay } from './deferred.js';
import { transact } from './dispatch.js';
import { Draft } from './draft.js';
import { callAgain, hooksOf, hurry, senderOf } from './hook-runs.js';
import { offerAnswer } from './leftovers.js';
import type { Machine } from './machine.js';
import { andThen, problemsOf, replaceProblem, unchanged } from './problems.js';
import { holdAnswer } from './settle.js';
import type { Accepted, KeptProblem, Snapshot, StepResult, Timer } from './snapshot.js';
import { step } from './step.js';
import { fireTimer } from './timeouts.js';
import { afterFiring, failureOf, ruleOf, timersOf } from './timers.js';

/** Tries an instance's failed work again now. Refused if it has no problem. */
export function retryProblems(
  machine: Machine,
  snapshot: Snapshot,
  by: string | undefined,
  now: number,
): StepResult {
  const noted = transact(new Draft(machine, snapshot, { name: 'retry', by }, now), (draft) => {
    const [first] = problemsOf(snapshot);
    if (!first) draft.refuse('The instance has no problem, so there is nothing to retry.');
    const hasWork = hooksOf(snapshot).some(({ failure }) => failure) || snapshot.problems?.some(canRetry);
    if (!hasWork) draft.refuse(`There is no work to retry. ${first?.cause}`);
    finishEvent(draft, snapshot.state);
  });
  if (!noted.ok) return noted;
  let result = noted;
  for (const { run } of hooksOf(snapshot)) result = andThen(result, (next) => hurryHook(next, run, now));
  for (const problem of snapshot.problems ?? [])
    result = andThen(result, (next) =>
      next.problems?.includes(problem) ? retryOne(machine, next, problem, now) : undefined,
    );
  return result;
}

function canRetry(problem: KeptProblem): boolean {
  return problem.kind === 'answer' ? problem.answer !== undefined : problem.kind !== 'reported';
}

function hurryHook(snapshot: Snapshot, run: number, now: number): Accepted | undefined {
  const hook = hooksOf(snapshot).find((each) => each.run === run);
  return hook?.failure && hurry(snapshot, hook, now);
}

function retryOne(
  machine: Machine,
  snapshot: Snapshot,
  problem: KeptProblem,
  now: number,
): Accepted | undefined {
  const without = replaceProblem(snapshot, problem);
  switch (problem.kind) {
    case 'hook': {
      // It keeps its run, and so its id, in case an earlier call did arrive. It waits behind its state's hook at work.
      const failure = { cause: problem.cause, since: problem.since };
      const isBusy = hooksOf(snapshot).some(
        ({ state }) => !state || !problem.hook.state || state === problem.hook.state,
      );
      return isBusy || !machine.hooks.has(problem.hook.name)
        ? undefined
        : callAgain(without, { ...problem.hook, failure, attempt: 1, notBefore: now });
    }
    case 'timeout': {
      const timer = timerOf(snapshot, problem);
      const afresh = replaceProblem(snapshot, problem, { ...problem, tries: 0, nextTry: now });
      return timer && fireTimer(machine, afresh, timer, now);
    }
    case 'answer':
      return retryAnswer(machine, without, problem, now);
    case 'deferred':
      return replay(machine, without, problem.event, now);
    case 'child':
      return settleChild(machine, without, problem.child, now);
    case 'message':
      return { ...unchanged(without), effects: [problem.message] };
    case 'reported':
    case 'parked':
      return undefined;
  }
}

function timerOf(snapshot: Snapshot, problem: KeptProblem): Timer | undefined {
  return timersOf(snapshot).find((timer) => failureOf(snapshot, timer) === problem);
}

/** An answer that came in time gets its event again, since the code that refused it may have been mended. */
function retryAnswer(
  machine: Machine,
  snapshot: Snapshot,
  { hook, answer, state }: Extract<KeptProblem, { kind: 'answer' }>,
  now: number,
): Accepted | undefined {
  if (!answer) return undefined;
  const { event: name, data, late } = answer;
  const event = { data, by: senderOf(hook), origin: state };
  const result = name === undefined || late ? undefined : step(machine, snapshot, { ...event, name }, now);
  if (result?.ok) return result;
  return state === undefined
    ? offerAnswer(machine, snapshot, hook, answer, now, { refusal: result?.message })
    : holdAnswer(
        machine,
        snapshot,
        { name: hook, state },
        answer,
        `The answer of the hook ${quote(hook)} was refused again: ${result?.message}`,
        now,
      );
}

/** Gives up the work of the oldest problem, and says so in the history. */
export function dismissProblem(
  machine: Machine,
  snapshot: Snapshot,
  by: string | undefined,
  now: number,
): StepResult {
  return transact(new Draft(machine, snapshot, { name: 'dismiss', by }, now), (draft) => {
    const [shown] = problemsOf(snapshot);
    if (!shown) return draft.refuse('The instance has no problem to dismiss.');
    const problem = snapshot.problems?.[0];
    const failing = hooksOf(snapshot).find(({ failure }) => failure);
    // Past its attempts a hook is tried without end, so an operator has to be able to stop it.
    const isSlow = failing && failing.attempt > (machine.hooks.get(failing.name)?.attempts ?? 0);
    if (shown.kind === 'parked' || !(problem || isSlow))
      draft.refuse(`It is still being tried: ${shown.cause}`);
    if (problem) giveUp(draft, problem);
    else supersedeHooks(draft, ({ run }) => run === failing?.run);
    draft.note(`Given up: ${shown.cause}`);
    finishEvent(draft, snapshot.state);
  });
}

/** A timer counts as fired. A child that failed counts as ended, so that its state can go on without it. */
function giveUp(draft: Draft, problem: KeptProblem): void {
  const { machine, before, timers, now } = draft;
  draft.problems = draft.problems.filter((each) => each !== problem);
  draft.timers = timers.flatMap((timer) =>
    failureOf(before, timer) === problem ? afterFiring(timer, ruleOf(machine, timer), now) : timer,
  );
  const address = childIn(problem);
  const group = address && groupOf(draft, address);
  if (!group) return;
  const child = problem.kind === 'child' ? problem.child : { ...address, state: null, failed: true };
  countAsEnded(draft, group, child);
}
