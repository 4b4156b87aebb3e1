import { type Machine, ownRows, type Row, type StateNode, withAlternatives } from './machine.js';
import { addEntered, contains, domainOf, lineOf, subtreeOf } from './tree.js';

// What the table allows, whatever the guards and the data say. For checks, and not for steps.

/** The rows that can take an event while this state is active, other regions aside. */
export function rowsFor(node: StateNode, event: string): Row[] {
  return [...lineOf(node), ...subtreeOf(node).slice(1)].flatMap(({ rows }) =>
    withAlternatives(rows.get(event)),
  );
}

/** Each set of states that the row can lead to. */
export function targetSets({ nodes }: Machine, { to, isFork }: Row): StateNode[][] {
  const targets = to.map((name) => nodes.get(name) as StateNode);
  return isFork ? [targets] : targets.map((target) => [target]);
}

/** Whether a row of `source` can make the instance leave `node` for another state. */
export function canLeave(machine: Machine, row: Row, source: StateNode, node: StateNode): boolean {
  return targetSets(machine, row).some((targets) => {
    const domain = domainOf(row, source, targets, node);
    return domain && domain !== node && contains(domain, node) && targets[0] !== node;
  });
}

/** Whether any row leaves the state: its own, an ancestor's, or one of another region. */
export function hasExit(machine: Machine, node: StateNode): boolean {
  const line = lineOf(node);
  const outermostParallel = line.findLast(({ parallel }) => parallel);
  const sources = [...line, ...subtreeOf(outermostParallel ?? node)];
  return sources.some((source) => ownRows(source).some((row) => canLeave(machine, row, source, node)));
}

/** The states that can become active, starting in this one. */
export function reachableFrom(machine: Machine, start: StateNode): Set<StateNode> {
  const reached = new Set([machine.root, ...addEntered(machine, machine.root, [start], undefined)]);
  for (const source of reached) {
    for (const row of ownRows(source)) {
      for (const targets of targetSets(machine, row)) {
        const domain = domainOf(row, source, targets);
        for (const node of domain ? addEntered(machine, domain, targets, undefined) : []) reached.add(node);
      }
    }
  }
  return reached;
}
