import { transact } from './dispatch.js';
import { Draft, senderOf } from './draft.js';
import { offerAnswer } from './leftovers.js';
import type { Machine } from './machine.js';
import { andThen, findProblem, problemsOf, replaceProblem, unchanged } from './problems.js';
import { callAgain } from './settle.js';
import type { Accepted, KeptProblem, Snapshot, StepResult, UntakenAnswer } from './snapshot.js';
import { step } from './step.js';
import { expire } from './timeouts.js';

/** A call that is due this soon may have left already, by another worker's clock. */
const ABOUT_TO_LEAVE_MS = 2000;

/** Tries an instance's failed work again now. Refused if it has no problem. */
export function retryProblems(
  machine: Machine,
  snapshot: Snapshot,
  by: string | undefined,
  now: number,
): StepResult {
  const noted = transact(new Draft(machine, snapshot, { name: 'retry', by }, now), (draft) => {
    const [first, second] = problemsOf(snapshot);
    if (!first) draft.refuse('The instance has no problem, so there is nothing to retry.');
    if (first?.kind === 'reported' && !second) draft.refuse(`There is no work to retry. ${first.cause}`);
    draft.finishEvent(snapshot.state, false);
  });
  if (!noted.ok) return noted;
  let result = andThen(noted, (next) => hurryHook(next, now));
  for (const problem of snapshot.problems ?? [])
    result = andThen(result, (next) =>
      next.problems?.includes(problem) ? retryOne(machine, next, problem, now) : undefined,
    );
  return result;
}

function hurryHook(snapshot: Snapshot, now: number): Accepted | undefined {
  const { hook } = snapshot;
  return hook?.failure && hook.notBefore > now + ABOUT_TO_LEAVE_MS
    ? callAgain(snapshot, { ...hook, notBefore: now })
    : undefined;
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
      // It keeps its run, and so its id, in case an earlier call did arrive. It waits its turn behind a hook at work.
      const failure = { cause: problem.cause, since: problem.since };
      return snapshot.hook || !machine.hooks.has(problem.hook.name)
        ? undefined
        : callAgain(without, { ...problem.hook, failure, attempt: 1, notBefore: now });
    }
    case 'timeout':
      return expire(machine, replaceProblem(snapshot, problem, { ...problem, tries: 0, nextTry: now }), now);
    case 'answer':
      return problem.answer && retryAnswer(machine, without, problem.hook, problem.answer, now);
    case 'message':
      return { ...unchanged(without), effects: [problem.message] };
    case 'reported':
    case 'parked':
      return undefined;
  }
}

/** An answer that came in time gets its event again, since the code that refused it may have been mended. */
function retryAnswer(
  machine: Machine,
  snapshot: Snapshot,
  hook: string,
  answer: UntakenAnswer,
  now: number,
): Accepted {
  const { event: name, data, late } = answer;
  const result =
    name === undefined || late ? undefined : step(machine, snapshot, { name, data, by: senderOf(hook) }, now);
  return result?.ok
    ? result
    : offerAnswer(machine, snapshot, hook, answer, now, { refusal: result?.message });
}

/** Gives up the work of the oldest problem, and says so in the history. */
export function dismissProblem(
  machine: Machine,
  snapshot: Snapshot,
  by: string | undefined,
  now: number,
): StepResult {
  return transact(new Draft(machine, snapshot, { name: 'dismiss', by }, now), (draft) => {
    const problem = findProblem(snapshot, 'parked') ? undefined : snapshot.problems?.[0];
    if (!problem) {
      const [other] = problemsOf(snapshot);
      return draft.refuse(
        other ? `It is still being tried: ${other.cause}` : 'The instance has no problem to dismiss.',
      );
    }
    draft.problems = draft.problems.filter((each) => each !== problem);
    if (problem.kind === 'timeout') draft.setDeadline(null);
    draft.note(`Given up: ${problem.cause}`);
    draft.finishEvent(snapshot.state, false);
  });
}
