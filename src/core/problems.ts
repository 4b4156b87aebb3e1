import { truncate } from './draft.js';
import { hooksOf } from './hook-runs.js';
import { MAX_PROBLEM_CHARACTERS, MAX_PROBLEMS } from './limits.js';
import type { Machine } from './machine.js';
import type { Accepted, KeptProblem, MachineEvent, Snapshot } from './snapshot.js';
import { drop } from './step.js';

/** Something that is wrong with an instance now. */
export interface InstanceProblem {
  readonly kind: KeptProblem['kind'];
  readonly cause: string;
  readonly since: number;
  /** Null if it waits for `retry`. */
  readonly nextTry: number | null;
  readonly hook?: string;
}

/** Parked work comes first, since it holds up all else. The rest is oldest first. */
export function problemsOf(snapshot: Snapshot): InstanceProblem[] {
  const all = snapshot.problems?.map(reportOf) ?? [];
  for (const { name, failure, notBefore } of hooksOf(snapshot))
    if (failure)
      all.push({ kind: 'hook', cause: failure.cause, since: failure.since, nextTry: notBefore, hook: name });
  return all.sort((a, b) => Number(b.kind === 'parked') - Number(a.kind === 'parked'));
}

function reportOf(problem: KeptProblem): InstanceProblem {
  const { kind, cause, since } = problem;
  const report = { kind, cause, since, nextTry: 'nextTry' in problem ? problem.nextTry : null };
  if (problem.kind === 'hook') return { ...report, hook: problem.hook.name };
  return problem.kind === 'answer' ? { ...report, hook: problem.hook } : report;
}

export function findProblem<Kind extends KeptProblem['kind']>(
  { problems }: Pick<Snapshot, 'problems'>,
  kind: Kind,
): Extract<KeptProblem, { kind: Kind }> | undefined {
  return problems?.find((problem): problem is Extract<KeptProblem, { kind: Kind }> => problem.kind === kind);
}

/** A copy with `added` in place of `removed`. Either may be undefined. */
export function replaceProblem<Holder extends Pick<Snapshot, 'problems'>>(
  holder: Holder,
  removed: KeptProblem | undefined,
  added?: KeptProblem,
): Holder {
  if (!removed && !added) return holder;
  const others = holder.problems?.filter((problem) => problem !== removed) ?? [];
  const problems = added ? [...others, { ...added, cause: truncate(added.cause) }] : others;
  return { ...holder, problems: problems.length > 0 ? problems : undefined };
}

/** Adds a problem, with a history row. Past the limit there is only the row, which says so. */
export function keep(
  machine: Machine,
  snapshot: Snapshot,
  event: MachineEvent,
  problem: KeptProblem,
  now: number,
): Accepted {
  const kept = replaceProblem(snapshot, undefined, problem);
  const { problems = [], deferred } = kept;
  if (
    problems.length <= MAX_PROBLEMS &&
    JSON.stringify([problems, deferred]).length <= MAX_PROBLEM_CHARACTERS
  )
    return drop(machine, kept, event, problem.cause, now);
  return drop(
    machine,
    snapshot,
    event,
    `Not kept for a retry, since the instance has too many problems: ${problem.cause}`,
    now,
  );
}

export function unchanged(snapshot: Snapshot): Accepted {
  return { ok: true, snapshot, effects: [] };
}

/** One step after another, as one. A deleted instance takes no further step. */
export function andThen(first: Accepted, next: (snapshot: Snapshot) => Accepted | undefined): Accepted {
  const second = first.effects.some(({ kind }) => kind === 'delete') ? undefined : next(first.snapshot);
  return second ? { ...second, effects: [...first.effects, ...second.effects] } : first;
}
