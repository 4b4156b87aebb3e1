import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import type { Machine, StateNode } from './machine.js';
import { hasExit } from './migrate.js';

export interface Warning extends Fault {
  readonly code: 'unreachable' | 'dead-end' | 'no-timeout' | 'unreachable-target';
}

/** Finds what is allowed in a machine but probably not meant. */
export function checkMachine(machine: Machine): Warning[] {
  const reachable = reachableFrom(machine, machine.initial);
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

function reachableFrom(machine: Machine, start: string): Set<string> {
  const seen = new Set([start]);
  for (const state of seen) {
    for (const row of machine.states.get(state)?.rows.values() ?? []) for (const to of row.to) seen.add(to);
  }
  return seen;
}
