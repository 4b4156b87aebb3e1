import { groupBy } from '../base/group-by.js';
import type { Machine } from '../core/machine.js';
import type { Edge } from './edges.js';
import type { Tree } from './tree.js';

/** With fewer edges than this, every one is an arrow. */
const CROWDED = 24;
/** A state with this many ways in is a hub. */
const MANY = 5;
/** In a crowd, an arrow that spans more steps than this crosses others. */
const NEAR = 2;
/** Layout time grows far faster than the graph, and blocks the process, so arrows are rationed. */
const MOST_ARROWS = 120;
const MOST_ARROWS_TIMES_STATES = 4500;

/** The edges to draw. The tree's come first, since dot turns round whichever arrow of a cycle it meets last. */
export function arrowsOf(machine: Machine, edges: readonly Edge[], tree: Tree): Edge[] {
  const { size } = machine.states;
  if (size > MOST_ARROWS) return [];
  const leading = [...tree.ways.values()].filter((edge) => edge !== undefined);
  const moves = [...leading, ...edges.filter((edge) => edge.from !== edge.to && !tree.has(edge))];
  // Frames keep a nested machine's arrows short, so it is not as soon crowded.
  if (moves.length < CROWDED * (machine.isNested ? 2 : 1)) return moves;
  const hasPhases = [...machine.states.values()].some(({ target }) => target !== null);
  const kept = hasPhases ? withinPhases(machine, moves, tree) : sparingHubs(moves, tree);
  return kept.length <= MOST_ARROWS && kept.length * size <= MOST_ARROWS_TIMES_STATES ? kept : leading;
}

/** Where states head for targets, the branches of the tree are phases, and jumps between them are the exception. */
function withinPhases({ states }: Machine, moves: readonly Edge[], tree: Tree): Edge[] {
  return moves.filter((edge) => {
    const { from, to } = edge;
    if (states.get(from)?.stable && states.get(to)?.stable) return tree.has(edge);
    const [own, other] = [tree.ancestry(from), tree.ancestry(to)];
    return own.length + other.length - 2 * own.filter((name) => other.includes(name)).length <= NEAR;
  });
}

/** Leaves out the long ways into hubs, and those of an event that leads there from most states. */
function sparingHubs(moves: readonly Edge[], tree: Tree): Edge[] {
  const ranks = ranksOf(moves, tree);
  const waysIn = groupBy(moves, ({ to }) => to);
  const waysOut = groupBy(moves, ({ from }) => from);
  const alike = groupBy(moves, ({ to, labels }) => `${to}\n${labels[0]}`);
  return moves.filter((edge) => {
    const { from, to, labels } = edge;
    if ((waysIn.get(to)?.length ?? 0) < MANY) return true;
    if ((alike.get(`${to}\n${labels[0]}`)?.length ?? 0) > ranks.size / 2) return tree.has(edge);
    // Without its only way out, a state would look like an end.
    if (waysOut.get(from)?.length === 1) return true;
    // Going deeper is the ordinary course, except straight from the start, as a recovery does.
    if (ranks.get(from) !== 0 && tree.ancestry(from).length < tree.ancestry(to).length) return true;
    return Math.abs((ranks.get(to) ?? 0) - (ranks.get(from) ?? 0)) <= NEAR;
  });
}

/** About the row in which dot will put each state: its longest way from a root, cycles aside. */
function ranksOf(moves: readonly Edge[], tree: Tree): Map<string, number> {
  const waysOut = groupBy(moves, ({ from }) => from);
  const seen = new Set<string>();
  const order: string[] = [];
  const visit = (name: string): void => {
    if (seen.has(name)) return;
    seen.add(name);
    for (const { to } of waysOut.get(name) ?? []) visit(to);
    order.unshift(name);
  };
  for (const name of tree.ways.keys()) visit(name);

  const waysIn = groupBy(moves, ({ to }) => to);
  const ranks = new Map<string, number>();
  for (const name of order)
    ranks.set(name, 1 + Math.max(-1, ...(waysIn.get(name) ?? []).map(({ from }) => ranks.get(from) ?? -1)));
  return ranks;
}
