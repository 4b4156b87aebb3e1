import { formatDuration } from '../base/duration.js';
import type { Machine, StateNode } from '../core/machine.js';

/** All the events that lead from one state to another, or back to the same one. */
export interface Edge {
  readonly from: string;
  readonly to: string;
  /** A timeout's event says how long it waits. */
  readonly labels: string[];
}

export function edgesOf(machine: Machine): Edge[] {
  return [...machine.states.values()].flatMap(edgesFrom);
}

function edgesFrom({ name: from, rows, timeout }: StateNode): Edge[] {
  const edges = new Map<string, Edge>();
  for (const row of rows.values()) {
    const label =
      timeout?.event === row.event ? `${row.event} (after ${formatDuration(timeout.after)})` : row.event;
    for (const to of row.to) {
      const edge = edges.get(to) ?? { from, to, labels: [] };
      edge.labels.push(label);
      edges.set(to, edge);
    }
  }
  return [...edges.values()];
}
