import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import { type Machine, rowsOf, type StateNode } from './machine.js';
import { hasExit } from './migrate.js';
import type { Effect } from './snapshot.js';
import { step } from './step.js';

export interface Warning extends Fault {
  readonly code:
    | 'unreachable'
    | 'dead-end'
    | 'no-timeout'
    | 'unreachable-target'
    | 'timeout-once'
    | 'replaced-hook';
}

/** Finds what is allowed in a machine but probably not meant. */
export function checkMachine(machine: Machine): Warning[] {
  const reachable = reachableFrom(machine, machine.initial);
  const rowsWithHooks = rowsOf(machine).filter(({ hook }) => hook !== undefined);
  const warnings: Warning[] = [];
  for (const state of machine.states.values()) {
    const name = quote(state.name);
    const path = ['states', state.name];
    if (!reachable.has(state.name)) {
      warnings.push({
        code: 'unreachable',
        path,
        message: `${name} cannot be reached from ${quote(machine.initial)}`,
      });
    }
    if (!state.terminal && !hasExit(state)) {
      warnings.push({
        code: 'dead-end',
        path,
        message: `nothing leaves ${name}, and it is not marked terminal`,
      });
    } else if (waitsForEver(state)) {
      const message = `${name} can wait for ever: give it a timeout, or mark it stable if instances may rest there`;
      warnings.push({ code: 'no-timeout', path, message });
    }
    if (timesOutOnce(machine, state)) {
      const message = `the timeout fires once and leaves the instance in ${name}, where it can then wait for ever: lead it to another state, or mark ${name} stable`;
      warnings.push({ code: 'timeout-once', path: [...path, 'timeout'], message });
    }
    for (const row of rowsWithHooks.filter(
      ({ from, to }) => from !== state.name && to.includes(state.name),
    )) {
      if (state.hook === undefined || state.hook === row.hook) continue;
      const message = `${quote(state.hook)} is not called after ${quote(row.event)} from ${quote(row.from)}, since that row's hook ${quote(String(row.hook))} takes its place`;
      warnings.push({ code: 'replaced-hook', path: [...path, 'hook'], message });
    }
    if (state.target !== null && !reachableFrom(machine, state.name).has(state.target)) {
      const message = `the target ${quote(state.target)} cannot be reached from ${name}`;
      warnings.push({ code: 'unreachable-target', path: [...path, 'target'], message });
    }
  }
  return warnings;
}

function waitsForEver({ stable, terminal, timeout, react, hook }: StateNode): boolean {
  return !stable && !terminal && !timeout && react === undefined && hook === undefined;
}

/** Only running the action shows whether it renews the timeout. Actions are pure, so it is tried on empty data. */
function timesOutOnce(machine: Machine, { name, stable, terminal, timeout, rows }: StateNode): boolean {
  const row = timeout && rows.get(timeout.event);
  if (stable || terminal || !row || row.to.some((to) => to !== name)) return false;
  const blank = { id: 'sample', parent: null, target: null, hook: null, deadline: null, data: {} };
  const counts = { version: 1, visit: 1, enteredAt: 0, hookStep: 0 };
  const result = step(machine, { ...blank, ...counts, state: name }, row.event, 0);
  const endsTheWait = ({ kind }: Effect): boolean => kind === 'timer' || kind === 'delete';
  return result.ok && result.snapshot.visit === 1 && !result.effects.some(endsTheWait);
}

function reachableFrom(machine: Machine, start: string): Set<string> {
  const seen = new Set([start]);
  for (const state of seen) {
    for (const row of machine.states.get(state)?.rows.values() ?? []) for (const to of row.to) seen.add(to);
  }
  return seen;
}
