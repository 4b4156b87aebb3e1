import { quote } from '../base/text.js';
import { finishEvent, ownedBy, supersedeHooks, updateTimers } from './commit.js';
import { configurationAt, type Route, routeInto } from './configuration.js';
import { transact } from './dispatch.js';
import { Draft, Refused } from './draft.js';
import { stepOf } from './hook-runs.js';
import type { Machine, StateNode } from './machine.js';
import { migratedData } from './migrate-data.js';
import { hasExit } from './reach.js';
import type { HookRun, KeptProblem, Snapshot, StepResult, Timer } from './snapshot.js';
import { ruleOf, startTimer } from './timers.js';
import { raiseDone } from './transition.js';
import {
  activeStates,
  addEntered,
  areConcurrent,
  contains,
  isDone,
  leavesOf,
  lineOf,
  subtreeOf,
} from './tree.js';

export interface Migration {
  /** Old state to new. A state that is left out keeps its name. */
  readonly states?: Readonly<Record<string, string>>;
  /** Fields of the data that may be erased, if the new version's schema lacks them. */
  readonly drop?: readonly string[];
  readonly by?: string;
}

/** What the parts of one instance's migration share. */
interface Moving {
  readonly draft: Draft;
  readonly from: Machine;
  /** The states that are active in the new version. */
  readonly active: readonly StateNode[];
  /** The one of those that takes an old state's place, if any does. */
  heirOf(state: string): StateNode | undefined;
  /** The old states whose place it takes. One that the code has lost is undefined. */
  sourcesOf(node: StateNode): (StateNode | undefined)[];
}

/**
 * Moves a snapshot to another version of its machine. No action runs and no state is entered again.
 * `from` and `to` may be the same, for an instance whose state the machine has lost.
 * Timers, hooks and children go on where the new version has them, and those that only it has start.
 */
export function migrate(
  from: Machine,
  to: Machine,
  snapshot: Snapshot,
  migration: Migration,
  now: number,
): StepResult {
  const { states = {}, by } = migration;
  const rename = (state: string): string =>
    (Object.hasOwn(states, state) ? states[state] : undefined) ?? state;

  return transact(new Draft(to, snapshot, { name: 'migrate', by }, now), (draft) => {
    const active = addEntered(to, to.root, targetsFor(from, to, snapshot, rename), undefined);
    const oldStates = activeStates(from, snapshot);
    const heirOf = (state: string): StateNode | undefined =>
      active.find(({ name }) => name === rename(state));
    const sourcesOf = (node: StateNode): (StateNode | undefined)[] =>
      oldStates.filter((state) => heirOf(state) === node).map((state) => from.states.get(state));
    const moving = { draft, from, active, heirOf, sourcesOf };
    const route = routeInto(to, active);
    draft.arrive(route);
    moveHooks(moving);
    refuseDeadEnds(moving);

    const { data, erased } =
      to === from
        ? { data: snapshot.data, erased: [] }
        : migratedData(from, to, snapshot.data, migration.drop);
    draft.replaceData(data);
    moveTimers(moving);
    moveChildren(moving);
    moveHistories(moving, rename);
    const target = snapshot.target === null ? undefined : to.states.get(rename(snapshot.target));
    const own = active.findLast((node) => node.target !== null)?.target;
    draft.target = own ?? (target?.stable && !active.includes(target) ? target.name : null);

    draft.note(`From version ${from.version} to ${to.version}`);
    if (erased.length > 0) draft.note(`erased ${erased.join(', ')}`);
    finishEvent(draft, snapshot.state);
    raiseNewlyDone(moving, route);
  });
}

function stranded({ version }: Machine, why: string): Refused {
  return new Refused('refused', `Version ${version} would strand it: ${why}.`);
}

/** Where each active leaf goes. One that is gone goes with its parent, if the mapping names that. */
function targetsFor(
  from: Machine,
  to: Machine,
  snapshot: Snapshot,
  rename: (state: string) => string,
): StateNode[] {
  const targets = leavesOf(snapshot).map((leaf) => {
    const old = from.states.get(leaf);
    const renamed = (old ? lineOf(old) : []).filter(({ name }) => rename(name) !== name);
    const [target] = [leaf, ...renamed.map(({ name }) => name)].flatMap(
      (name) => to.states.get(rename(name)) ?? [],
    );
    if (!target) throw stranded(to, `there is no state ${quote(rename(leaf))}`);
    return target;
  });
  for (const one of targets) {
    const rival = targets.find(
      (other) => !contains(one, other) && !contains(other, one) && !areConcurrent(one, other),
    );
    if (rival) throw stranded(to, `it cannot be in both ${quote(one.name)} and ${quote(rival.name)}`);
  }
  return targets;
}

function refuseDeadEnds({ draft: { machine: to }, from, active, sourcesOf }: Moving): void {
  const deadEnd = active.find(
    (node) =>
      node.substates.length === 0 &&
      !node.terminal &&
      !hasExit(to, node) &&
      sourcesOf(node).some((old) => old && hasExit(from, old)),
  );
  if (deadEnd) throw stranded(to, `nothing leaves ${quote(deadEnd.name)}`);
}

/** A new state's hook starts if it replaces one that is gone, or if the old state had none. */
function moveHooks({ draft, from, active, heirOf, sourcesOf }: Moving): void {
  const { machine: to, before } = draft;
  const ownerOf = ({ state = before.state }: HookRun): StateNode => heirOf(state) ?? draft.node();
  const moved = (run: HookRun): HookRun => {
    const { state: _, regions: __, ...plain } = run;
    return to.isNested ? ownedBy(ownerOf(run), run, stepOf(before, run)) : plain;
  };
  const isGone = ({ name }: HookRun): boolean => !to.hooks.has(name);

  for (const node of active) {
    const [run, second] = draft.hooks.filter((each) => ownerOf(each) === node);
    if (run && second)
      throw stranded(
        to,
        `its hooks ${quote(run.name)} and ${quote(second.name)} are at work, and ${quote(node.name)} can have one`,
      );
    if (run && isGone(run) && node.hook === undefined)
      throw stranded(to, `its hook ${quote(run.name)} is at work and would be gone`);
    const hadNone = sourcesOf(node).every((old) => old !== undefined && old.hook === undefined);
    draft.scope = node;
    if (node.hook === undefined || !(run ? isGone(run) : hadNone && !node.terminal)) continue;
    if (run && !from.hooks.has(node.hook)) {
      const { input, startedAt, inDoubt } = run;
      draft.requestHook(
        { name: node.hook, input, startedAt, inDoubt, notBefore: draft.now, formerly: identityOf(run) },
        true,
      );
      draft.hooks = draft.hooks.map((each) => (each === run ? { ...run, inDoubt: false } : each));
    } else draft.runHook(node.hook);
  }
  supersedeHooks(draft, isGone);
  draft.hooks = draft.hooks.map(moved);
  draft.problems = draft.problems.map((problem): KeptProblem => {
    if (problem.kind === 'answer' && problem.state !== undefined)
      return { ...problem, state: heirOf(problem.state)?.name };
    if (problem.kind !== 'hook') return problem;
    // As for a hook at work, the new state's own takes the place of one that is gone.
    const name = (isGone(problem.hook) ? ownerOf(problem.hook).hook : undefined) ?? problem.hook.name;
    const formerly =
      name !== problem.hook.name && !from.hooks.has(name) ? identityOf(problem.hook) : problem.hook.formerly;
    return { ...problem, hook: { ...moved(problem.hook), name, ...(formerly && { formerly }) } };
  });
}

/** A hook that takes the place of one that is gone may be the same under a new name, so it keeps that one's key. */
function identityOf({ formerly, name, run }: HookRun): NonNullable<HookRun['formerly']> {
  return formerly ?? { name, run };
}

function moveTimers({ draft, active, heirOf, sourcesOf }: Moving): void {
  const { machine: to, data, now } = draft;
  const moved = (timer: Timer): Timer =>
    timer.state === undefined ? timer : { ...timer, state: heirOf(timer.state)?.name ?? '' };
  const kept = draft.timers.map(moved).filter((timer) => timer.state === undefined || ruleOf(to, timer));
  const started = active.flatMap((node) =>
    node.timers.flatMap((rule) => {
      const { name, at, every } = rule;
      if (kept.some((timer) => timer.state === node.name && timer.name === name)) return [];
      // A timer that fires once, and that the old state had too, has fired.
      const mayHaveFired = sourcesOf(node).some(
        (old) => !old || old.timers.some((each) => each.name === name),
      );
      return mayHaveFired && !at && !every ? [] : startTimer(node, rule, data, now, draft.enteredAt);
    }),
  );
  // Two old states may have become one, and a timer that had no time may now need one.
  draft.timers = [...kept, ...started]
    .filter(
      (timer, index, all) =>
        timer.state === undefined ||
        index === all.findIndex(({ name, state }) => name === timer.name && state === timer.state),
    )
    .flatMap((timer) => {
      const rule = ruleOf(to, timer);
      return rule && !rule.at && timer.at === null
        ? startTimer(draft.node(timer.state), rule, data, now, timer.since)
        : timer;
    });
  draft.problems = draft.problems.map((problem) =>
    problem.kind === 'timeout' && problem.timer ? { ...problem, timer: moved(problem.timer) } : problem,
  );
  updateTimers(draft);
}

/** What a history state remembers counts only while its parent is not active. */
function moveHistories({ draft, from, active }: Moving, rename: (state: string) => string): void {
  const { machine: to, remembered } = draft;
  const kept = Object.entries(remembered ?? {}).flatMap(([old, names]) => {
    const history = to.nodes.get(rename(old));
    const parent = history?.parent ?? to.states.get(rename(from.nodes.get(old)?.parent?.name ?? ''));
    if (!parent || parent.histories.length === 0 || active.includes(parent)) return [];
    if (!history?.history) throw stranded(to, `there is no history state ${quote(rename(old))}`);
    const lost = names.map(rename).find((name) => !subtreeOf(parent).some((node) => node.name === name));
    if (lost)
      throw stranded(to, `${quote(old)} leads back to ${quote(lost)}, which is not in ${quote(parent.name)}`);
    return [[history.name, names.map(rename)]];
  });
  draft.remembered = kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function moveChildren({ draft, active, heirOf, sourcesOf }: Moving): void {
  draft.children = draft.children.map((group) => {
    const heir = heirOf(group.state);
    if (!heir?.children)
      throw stranded(
        draft.machine,
        `the children of ${quote(group.state)} are running, and no state would wait for them`,
      );
    return { ...group, state: heir.name };
  });
  draft.unstarted = active.filter(
    (node) => node.children && sourcesOf(node).every((old) => old && !old.children),
  );
}

/** A join that is complete only in the new version would otherwise never be noticed. */
function raiseNewlyDone({ draft, from, sourcesOf }: Moving, { completed }: Route): void {
  const { leaves } = configurationAt(from, draft.before);
  for (const node of completed)
    if (!sourcesOf(node).some((old) => old?.onDone !== undefined && isDone(old, leaves)))
      raiseDone(draft, node);
}
