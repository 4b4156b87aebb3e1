import { quote } from '../base/text.js';
import { stopChildren } from './children.js';
import { finishEvent, supersedeHooks } from './commit.js';
import { leaves, type Move, type Route } from './configuration.js';
import { withoutEnded } from './doubt.js';
import { type Draft, Refused } from './draft.js';
import type { Row, StateNode } from './machine.js';
import type { KeptProblem } from './snapshot.js';
import { runStateAction, runStatements } from './statements.js';
import { commonAncestor, contains, lineOf } from './tree.js';

/** Takes the rows that were selected for one event, in SCXML's order: every exit, every row's action, every entry. */
export function takeRows(draft: Draft, selected: readonly Move[]): void {
  const { state: from, configuration, machine, event } = draft;
  if (event.to !== undefined) checkPick(event.to, selected);
  const first = selected[0] as Move;
  if (first.options && !machine.isNested) {
    takeFlatChoice(draft, first);
    return;
  }
  const moves =
    selected.length === 1 && !first.options
      ? selected
      : withoutConflicts(selected.map((move) => tried(draft, move)));
  const route = configuration.routeOf(moves, draft.remembered);
  if (machine.hasExitActions) runExitActions(draft, moves, route);
  for (const move of moves) runRow(draft, move);
  follow(draft, from, route);
}

function checkPick(asked: string, moves: readonly Move[]): void {
  if (moves.some(({ row }) => row.to.includes(asked))) return;
  const { row } = moves[0] as Move;
  throw new Refused(
    'invalid',
    `${quote(row.event)} cannot lead to ${quote(asked)}, only to ${targetsOf(row)}.`,
  );
}

/**
 * What is left depends on the target, which an action may pick, but exit actions come before that action.
 * So it is run once to learn its target, and undone. It is pure, so that is safe.
 */
function tried(draft: Draft, move: Move): Move {
  if (!move.options) return move;
  const rewind = draft.checkpoint();
  const option = optionFor(draft, move, runAction(draft, move.row));
  rewind();
  return option;
}

/** A flat machine leaves the same state for every other target, so it needs a trial only if the row may stay. */
function takeFlatChoice(draft: Draft, choice: Move): void {
  const { state: from, configuration } = draft;
  const { row, leaf, options = [] } = choice;
  const isLeft = leaf.exit && (options.every(({ domain }) => domain) || tried(draft, choice).domain);
  if (isLeft) runStateAction(draft, leaf.exit);
  const move = optionFor(draft, choice, runAction(draft, row));
  if (isLeft && !move.domain)
    throw new Error(`it leaves ${quote(from)} before that state's exit action has run, and stays after it`);
  if (row.hook !== undefined) draft.startHook(row.hook, draft.payload);
  follow(draft, from, configuration.routeOf([move], undefined));
}

/** Of two rows that would leave the same state, the deeper wins, or else the first. */
function withoutConflicts(moves: readonly Move[]): Move[] {
  let kept: Move[] = [];
  for (const move of moves) {
    const { domain, source } = move;
    const rivals = kept.filter(
      (other) => domain && other.domain && (contains(domain, other.domain) || contains(other.domain, domain)),
    );
    if (rivals.every((rival) => contains(rival.source, source)))
      kept = [...kept.filter((other) => !rivals.includes(other)), move];
  }
  return kept;
}

/** A hook or a deadline that a move's actions ask for is for the state that it leads to, or stays in. */
function scopeOf({ source, leaf, targets }: Move): StateNode | undefined {
  if (targets.length === 0) return source.parent ? source : lineOf(leaf).at(-2);
  const holder = commonAncestor(targets);
  return holder.history ? holder.parent : holder;
}

function runExitActions(draft: Draft, moves: readonly Move[], { exited }: Route): void {
  for (const node of exited) {
    draft.scope = scopeOf(moves.find((move) => leaves(move, node)) as Move);
    runStateAction(draft, node.exit);
  }
}

function runRow(draft: Draft, move: Move): void {
  const { row, targets } = move;
  if ((row.set ?? row.raise ?? row.action ?? row.hook) === undefined) return;
  draft.scope = scopeOf(move);
  const picked = runAction(draft, row);
  if (picked !== undefined && !targets.some(({ name }) => name === picked))
    throw new Error(
      `it picked ${quote(picked)}, but may only pick ${targetsOf({ to: targets.map(({ name }) => name) })}`,
    );
  if (row.hook !== undefined) draft.startHook(row.hook, draft.payload);
}

/** Returns the target that the action picked, if it did. */
function runAction(draft: Draft, row: Row): string | undefined {
  runStatements(draft, row);
  const picked = row.action?.(draft);
  return typeof picked === 'string' ? picked : undefined;
}

/** The move to the target that the action or the sender picked. */
function optionFor({ event }: Draft, { row, options }: Move, picked: string | undefined): Move {
  const asked = event.to !== undefined && row.to.includes(event.to) ? event.to : undefined;
  if (picked !== undefined && !row.to.includes(picked))
    throw new Error(`it picked ${quote(picked)}, but may only pick ${targetsOf(row)}`);
  if (picked !== undefined && asked !== undefined && asked !== picked)
    throw new Refused(
      'invalid',
      `${quote(row.event)} picks its own target, so "to" cannot be ${quote(asked)}.`,
    );
  const to = picked ?? asked;
  if (to === undefined) throw new Refused('invalid', `${quote(row.event)} needs "to": ${targetsOf(row)}.`);
  return options?.[row.to.indexOf(to)] as Move;
}

function targetsOf({ to }: Pick<Row, 'to'>): string {
  return to.map(quote).join(' or ') || 'where it is';
}

/** Leaves and enters the route's states, and ends the event. */
export function follow(draft: Draft, from: string | null, route: Route): void {
  const { exited, entered, completed } = route;
  if (entered.length === 0) {
    finishEvent(draft, from);
    return;
  }
  leave(draft, exited);
  draft.arrive(route);
  draft.visit++;
  draft.enteredAt = draft.now;
  const hasWork = route.hasWork || draft.target !== null;
  if (hasWork) for (const node of entered) enter(draft, node);
  finishEvent(draft, from, route);
  if (hasWork) for (const node of entered) react(draft, node);
  if (completed.length > 0) for (const node of completed) raiseDone(draft, node);
}

function enter(draft: Draft, node: StateNode): void {
  draft.scope = node;
  draft.target = draft.pending.target ?? node.target ?? (draft.target === node.name ? null : draft.target);
  if (node.hook !== undefined && !draft.hookRequest()) draft.startHook(node.hook);
  if (node.children) draft.unstarted = [...draft.unstarted, node];
  runStateAction(draft, node.enter);
}

function react(draft: Draft, { react: reaction }: StateNode): void {
  const name = typeof reaction === 'function' ? reaction(draft) : reaction;
  if (name) draft.enqueue({ name });
}

export function raiseDone(draft: Draft, { name: origin, onDone }: StateNode): void {
  draft.enqueue({ name: onDone as string, origin, isOptional: true });
}

/** Ends all that belongs to one visit of these states. */
function leave(draft: Draft, exited: readonly StateNode[]): void {
  const { timers, hooks, children, unstarted, raised, problems } = draft;
  if (
    timers.length + hooks.length + children.length + unstarted.length + raised.length + problems.length ===
    0
  )
    return;
  const isLeft = (state: string | undefined): boolean => exited.some(({ name }) => name === state);
  draft.timers = draft.timers.filter(({ state }) => !isLeft(state));
  supersedeHooks(draft, ({ state = draft.state }) => isLeft(state));
  stopChildren(draft, ({ state }) => isLeft(state));
  draft.unstarted = draft.unstarted.filter(({ name }) => !isLeft(name));
  draft.raised = draft.raised.filter(({ origin }) => !isLeft(origin));
  draft.problems = withoutEnded(
    draft.problems,
    (problem) => isLeft(stateOf(problem, draft.state)),
    draft.now,
  );
}

/** The state with which a problem ends, if any. */
function stateOf(problem: KeptProblem, current: string): string | undefined {
  if (problem.kind === 'hook') return problem.hook.state ?? current;
  if (problem.kind === 'timeout') return problem.timer ? problem.timer.state : current;
  return problem.kind === 'answer' ? problem.state : undefined;
}
