import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import {
  type Machine,
  NO_EVENT,
  ownRows,
  type Row,
  rowsOf,
  type StateNode,
  TIMEOUT,
  withAlternatives,
} from './machine.js';
import { canLeave, hasExit, reachableFrom, rowsFor, targetSets } from './reach.js';
import type { Effect } from './snapshot.js';
import { step } from './step.js';
import { contains, lineOf, subtreeOf } from './tree.js';

export interface Warning extends Fault {
  readonly code:
    | 'unreachable'
    | 'dead-end'
    | 'no-timeout'
    | 'unreachable-target'
    | 'timeout-once'
    | 'replaced-hook'
    | 'never-rests'
    | 'never-deferred'
    | 'restarts';
}

/** Finds what is allowed in a machine but probably not meant. */
export function checkMachine(machine: Machine): Warning[] {
  const reachable = reachableFrom(machine, machine.nodes.get(machine.initial) as StateNode);
  const rowsWithHooks = rowsOf(machine).filter(({ hook }) => hook !== undefined);
  const warnings: Warning[] = [];
  for (const state of machine.states.values()) {
    const name = quote(state.name);
    const warn = (code: Warning['code'], message: string, ...field: string[]): void =>
      void warnings.push({ code, path: [...pathOf(state), ...field], message });
    const isLeaf = state.substates.length === 0;
    if (!reachable.has(state) && reachable.has(state.parent as StateNode))
      warn('unreachable', `${name} cannot be reached from ${quote(machine.initial)}`);
    if (isLeaf && !state.terminal && !hasExit(machine, state))
      warn('dead-end', `nothing leaves ${name}, and it is not marked terminal`);
    else if (isLeaf && waitsForEver(machine, state))
      warn(
        'no-timeout',
        `${name} can wait for ever: give it a timeout, or mark it stable if instances may rest there`,
      );
    if (timesOutOnce(machine, state)) {
      const message = `the timeout fires once and leaves the instance in ${name}, where it can then wait for ever: lead it to another state, or mark ${name} stable`;
      warn('timeout-once', message, 'timeout');
    }
    for (const row of rowsWithHooks.filter(
      ({ from, to }) => from !== state.name && to.includes(state.name),
    )) {
      if (state.hook === undefined || state.hook === row.hook) continue;
      const message = `${quote(state.hook)} is not called after ${quote(row.event)} from ${quote(row.from)}, since that row's hook ${quote(String(row.hook))} takes its place`;
      warn('replaced-hook', message, 'hook');
    }
    if (
      state.target !== null &&
      !reachableFrom(machine, state).has(machine.states.get(state.target) as StateNode)
    )
      warn(
        'unreachable-target',
        `the target ${quote(state.target)} cannot be reached from ${name}`,
        'target',
      );
    if (
      isLeftAtOnce(machine, state) &&
      (state.rows.size > 1 || state.hook !== undefined || state.timers.length > 0 || state.children)
    )
      warn(
        'never-rests',
        `a row with no event and no guard leaves ${name} at once, so its other rows, hook, timers and children are not used`,
      );
    for (const event of state.defer)
      if (withAlternatives(state.rows.get(event)).some(({ guard }) => !guard))
        warn('never-deferred', `${quote(event)} never waits, since a row of ${name} takes it first`, 'defer');
    for (const { event } of restartingRows(machine, state))
      warn(
        'restarts',
        `${quote(event)}, sent again in ${name}, starts it afresh and repeats its work: add a row from ${name} to itself, or set "reenter" if that is meant`,
      );
  }
  return warnings;
}

/** Where the state is in its definition. */
export function pathOf({ name, parent }: StateNode): Fault['path'] {
  return parent ? [...pathOf(parent), 'states', name] : [];
}

/** Instances may stay here, or a timer of this state or of one around it ends the wait. */
export function isBounded(machine: Machine, node: StateNode): boolean {
  const line = lineOf(node);
  const leaves = (event: string): boolean =>
    line.some((source) =>
      withAlternatives(source.rows.get(event)).some((row) => canLeave(machine, row, source, node)),
    );
  return (
    node.terminal ||
    line.some(
      ({ stable, timers }) =>
        stable ||
        timers.some(({ name, event }) => name === TIMEOUT || leaves(event) || machine.commands.has(event)),
    )
  );
}

function waitsForEver(machine: Machine, node: StateNode): boolean {
  const isAtWork = ({ react, hook, children }: StateNode): boolean =>
    (react ?? hook ?? children) !== undefined;
  const raises = typeof node.enter === 'object' && node.enter.raise !== undefined;
  return !isBounded(machine, node) && !lineOf(node).some(isAtWork) && !raises && !isLeftAtOnce(machine, node);
}

function isLeftAtOnce(machine: Machine, node: StateNode): boolean {
  return withAlternatives(node.rows.get(NO_EVENT)).some(
    (row) => !row.guard && canLeave(machine, row, node, node),
  );
}

/** Only running the action shows whether it renews the timeout. Actions are pure, so it is tried on empty data. */
function timesOutOnce(machine: Machine, node: StateNode): boolean {
  const { name, stable, terminal, timeout, timers, substates } = node;
  const rows = timeout && timers.length === 1 ? rowsFor(node, timeout.event) : [];
  if (
    stable ||
    terminal ||
    substates.length > 0 ||
    !rows[0] ||
    rows.some(({ to }) => to.some((target) => target !== name))
  )
    return false;
  const blank = { id: 'sample', parent: null, target: null, hook: null, deadline: null, data: {} };
  const counts = { version: 1, visit: 1, enteredAt: 0, hookStep: 0 };
  const result = step(machine, { ...blank, ...counts, state: name }, rows[0].event, 0);
  const endsTheWait = ({ kind }: Effect): boolean => kind === 'timer' || kind === 'delete';
  return result.ok && result.snapshot.visit === 1 && !result.effects.some(endsTheWait);
}

/** Ancestors' rows into a state that has work inside it. They apply in that state too, unless it has its own. */
function restartingRows(machine: Machine, node: StateNode): Row[] {
  const hasWork = subtreeOf(node).some(({ hook, children }) => (hook ?? children) !== undefined);
  if (node.substates.length === 0 || !hasWork) return [];
  const leadsInside = (row: Row): boolean =>
    targetSets(machine, row)
      .flat()
      .some((target) => contains(node, target));
  const isShielded = ({ event, from }: Row): boolean =>
    lineOf(node).some(({ name, rows, defer }) => name !== from && (rows.has(event) || defer.includes(event)));
  return node.parent
    ? ownRows(node.parent).filter(
        (row) => row.event !== NO_EVENT && !row.reenter && leadsInside(row) && !isShielded(row),
      )
    : [];
}
