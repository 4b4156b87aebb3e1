import { formatDuration } from '../base/duration.js';
import { textOf } from '../core/describe.js';
import {
  type Machine,
  NO_EVENT,
  ownRows,
  type Row,
  type StateNode,
  type TimerRule,
} from '../core/machine.js';
import { sourceOf } from '../core/template.js';

const LONGEST_GUARD = 60;

/** All the events that lead from one state to another, or back to the same one. */
export interface Edge {
  readonly from: string;
  readonly to: string;
  /** A timer's event says when it comes, and a guarded row shows its guard. */
  readonly labels: string[];
  /** It is no row, but leads from a state to where that begins. It has no label. */
  readonly isEntry?: boolean;
}

/** The root's name in a diagram. No state's name ends in a space. */
export const ANY = 'any state ';

export function nameOf({ name, parent }: StateNode): string {
  return parent ? name : ANY;
}

/** The states to draw, by `nameOf`: history states too, and the root if it has rows. */
export function drawnStates({ nodes, root }: Machine): Map<string, StateNode> {
  return new Map(
    [...nodes.values(), ...(root.rows.size > 0 ? [root] : [])].map((node) => [nameOf(node), node]),
  );
}

export function titleOf(node: StateNode): string {
  return node.history ? `${node.name} (${node.history === 'deep' ? 'H*' : 'H'})` : nameOf(node).trim();
}

export function edgesOf(machine: Machine): Edge[] {
  return [...drawnStates(machine).values()].flatMap((node) => [...entriesOf(node), ...edgesFrom(node)]);
}

function entriesOf({ name: from, parent, parallel, substates, initial }: StateNode): Edge[] {
  const first = parallel
    ? substates.map(({ name }) => name)
    : parent && initial !== undefined
      ? [initial]
      : [];
  return first.map((to) => ({ from, to, labels: [], isEntry: true }));
}

function edgesFrom(node: StateNode): Edge[] {
  const from = nameOf(node);
  const edges = new Map<string, Edge>();
  for (const row of ownRows(node)) {
    for (const to of row.to.length > 0 ? row.to : [from]) {
      const edge = edges.get(to) ?? { from, to, labels: [] };
      edge.labels.push(labelOf(node, row));
      edges.set(to, edge);
    }
  }
  return [...edges.values()];
}

function labelOf({ timers, onDone, rows }: StateNode, row: Row): string {
  const { event, guard, otherwise } = row;
  const causes = [
    ...timers.filter((timer) => timer.event === event).map(whenOf),
    ...(onDone === event ? ['when done'] : []),
  ];
  const name = (event === NO_EVENT ? 'always' : event) + (causes.length > 0 ? ` (${causes.join(', ')})` : '');
  // A guard in code has no text, so it is shown only where it picks among rows.
  if (guard && (sourceOf(guard) || otherwise || event === NO_EVENT)) return `${name} [${cut(textOf(guard))}]`;
  return rows.get(event) === row ? name : `${name} [else]`;
}

function whenOf({ after, every, at }: TimerRule): string {
  if (at) return `at ${cut(textOf(at))}`;
  return every === undefined ? `after ${formatDuration(after ?? 0)}` : `every ${formatDuration(every)}`;
}

/** An expression may span lines, and hold any character. */
function cut(source: string): string {
  const characters = [...source.replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ').replace(/^\(code\)$/, 'code')];
  return characters.length > LONGEST_GUARD
    ? `${characters.slice(0, LONGEST_GUARD).join('')}…`
    : characters.join('');
}
