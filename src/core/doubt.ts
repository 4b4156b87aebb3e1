import { quote } from '../base/text.js';
import type { HookRun, KeptProblem } from './snapshot.js';

// A write that got no clear answer may have taken effect. While its hook is at work or kept, a repeat under the
// same key settles that. Once the hook is given up, only the outside system knows, so an operator has to ask it.

/** The problems, with one more if the run that is being given up was in doubt. */
export function withDoubt(
  problems: readonly KeptProblem[],
  run: Pick<HookRun, 'name' | 'inDoubt' | 'step'>,
  why: string | undefined,
  now: number,
): readonly KeptProblem[] {
  if (!run.inDoubt) return problems;
  // One problem stands for all of a hook's doubtful calls, and then no single answer settles it.
  const earlier = problems.find(
    (problem) => problem.kind === 'answer' && problem.hook === run.name && !problem.answer,
  );
  if (earlier)
    return problems.map((problem) => (problem === earlier ? { ...problem, call: undefined } : problem));
  const cause = `A call of ${quote(run.name)} may have taken effect, and will not be repeated. Ask the outside system, put right what it did, and dismiss this. ${why ?? ''}`;
  return [...problems, { kind: 'answer', cause: cause.trim(), since: now, hook: run.name, call: run.step }];
}

/** The problems without those that have ended. A failed hook that was in doubt leaves that doubt behind. */
export function withoutEnded(
  problems: readonly KeptProblem[],
  hasEnded: (problem: KeptProblem) => boolean,
  now: number,
): readonly KeptProblem[] {
  return problems.filter(hasEnded).reduce<readonly KeptProblem[]>(
    (rest, ended) => (ended.kind === 'hook' ? withDoubt(rest, ended.hook, ended.cause, now) : rest),
    problems.filter((problem) => !hasEnded(problem)),
  );
}
