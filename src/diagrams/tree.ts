import type { Machine } from '../core/machine.js';
import { drawnStates, type Edge } from './edges.js';

/** One way to each state. The picture is built around these edges. */
export class Tree {
  /** By state, in the order reached. A root has no edge. */
  readonly ways = new Map<string, Edge | undefined>();
  /** The main line: through the stable states in the order of the definition, for as long as that is possible. */
  readonly trunk = new Set<Edge>();

  constructor(
    machine: Machine,
    private readonly outgoing: ReadonlyMap<string, readonly Edge[]>,
  ) {
    this.growTrunk(machine);
    this.branchFrom([...this.ways.keys()]);
    for (const name of drawnStates(machine).keys()) {
      if (this.ways.has(name)) continue;
      this.ways.set(name, undefined);
      this.branchFrom([name]);
    }
  }

  has(edge: Edge): boolean {
    return this.ways.get(edge.to) === edge;
  }

  /** The state, its parent, and so on up to a root. */
  ancestry(name: string): string[] {
    return [name, ...pathTo(name, this.ways).map(({ from }) => from)];
  }

  private growTrunk({ initial, states }: Machine): void {
    this.ways.set(initial, undefined);
    let tip = initial;
    for (const { name, stable } of states.values()) {
      if (!stable || this.ways.has(name)) continue;
      const path = pathTo(name, this.search([tip])).reverse();
      if (path.length === 0) return;
      for (const edge of path) {
        this.ways.set(edge.to, edge);
        this.trunk.add(edge);
      }
      tip = name;
    }
  }

  private branchFrom(names: readonly string[]): void {
    for (const [name, edge] of this.search(names)) this.ways.set(name, edge);
  }

  /** Breadth first, through the states that have no way yet. */
  private search(starts: readonly string[]): Map<string, Edge> {
    const found = new Map<string, Edge>();
    const queue = [...starts];
    for (const name of queue) {
      for (const edge of this.outgoing.get(name) ?? []) {
        if (this.ways.has(edge.to) || found.has(edge.to)) continue;
        found.set(edge.to, edge);
        queue.push(edge.to);
      }
    }
    return found;
  }
}

/** Last edge first. */
function pathTo(name: string, ways: ReadonlyMap<string, Edge | undefined>): Edge[] {
  const path: Edge[] = [];
  for (let edge = ways.get(name); edge; edge = ways.get(edge.from)) path.push(edge);
  return path;
}
