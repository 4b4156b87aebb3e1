import type { Machine, Snapshot } from '../../core/index.js';
import { hasEnded, isFinal, leavesOf, lineOf } from '../../core/tree.js';

/** A situation in the search's graph. */
export interface Vertex {
  /** Where its moves lead. */
  readonly next: number[];
  /** By `machine/id`, the state of each instance that is not at rest. */
  readonly restless: ReadonlyMap<string, string>;
  /** Not every move from it was followed, so anything may be possible from there. */
  isOpen: boolean;
}

export const canRest = ({ states }: Machine): boolean =>
  [...states.values()].some((node) => node.stable || isFinal(node));

/** Regions that have all ended are not at rest, since their parent has yet to go on. */
export function isAtRest(machine: Machine, snapshot: Snapshot): boolean {
  const leaves = leavesOf(snapshot).flatMap((name) => machine.states.get(name) ?? []);
  const stable = leaves.filter((leaf) => lineOf(leaf).some((node) => node.stable));
  return (
    hasEnded(machine, snapshot) ||
    (stable.length > 0 && leaves.every((leaf) => leaf.terminal || stable.includes(leaf)))
  );
}

/** For each instance, the vertices from which it cannot come to rest. Dead ends show the cause best, so they are preferred. */
export function* stuckVertices(graph: readonly Vertex[]): Generator<[instance: string, vertex: number]> {
  const previous = graph.map((): number[] => []);
  for (const [index, { next }] of graph.entries()) for (const target of next) previous[target]?.push(index);
  const restlessIn = new Map<string, Set<number>>();
  for (const [index, { restless, isOpen }] of graph.entries())
    for (const name of isOpen ? [] : restless.keys())
      restlessIn.set(name, (restlessIn.get(name) ?? new Set()).add(index));

  for (const [name, stuck] of restlessIn) {
    const free = [...stuck].filter((index) => graph[index]?.next.some((target) => !stuck.has(target)));
    for (const index of free) stuck.delete(index);
    for (const index of free)
      for (const source of previous[index] ?? []) if (stuck.delete(source)) free.push(source);
    const stateAt = (index: number): string | undefined => graph[index]?.restless.get(name);
    const deadEnds = [...stuck].filter((index) =>
      graph[index]?.next.every((target) => stateAt(target) === stateAt(index)),
    );
    for (const index of deadEnds.length > 0 ? deadEnds : [...stuck].slice(0, 1)) yield [name, index];
  }
}
