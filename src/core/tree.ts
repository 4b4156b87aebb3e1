import type { Machine, Row, StateNode } from './machine.js';
import type { Snapshot } from './snapshot.js';

// The tree of states. A flat machine is a tree of depth one.

export type Position = Pick<Snapshot, 'state' | 'active'>;

/** True for the state itself too. */
export function contains(outer: StateNode, inner: StateNode): boolean {
  return outer.order <= inner.order && inner.order <= outer.last;
}

/** The deepest state that holds them all. */
export function commonAncestor(nodes: readonly StateNode[]): StateNode {
  let holder = nodes[0] as StateNode;
  for (const node of nodes) while (!contains(holder, node)) holder = holder.parent as StateNode;
  return holder;
}

/** Whether they are in different regions of one parallel state. */
export function areConcurrent(one: StateNode, other: StateNode): boolean {
  return !contains(one, other) && !contains(other, one) && commonAncestor([one, other]).parallel;
}

/** A terminal state at the top level, where the instance has ended. */
export function isFinal({ terminal, parent }: StateNode): boolean {
  return terminal && parent?.parent === undefined;
}

/** The state, and each ancestor whose rows apply in it, deepest first. */
export function lineOf(node: StateNode): StateNode[] {
  return node.parent && !isFinal(node) ? [node, ...lineOf(node.parent)] : [node];
}

/** The state and all inside it, in the order of the definition. */
export function subtreeOf(node: StateNode): StateNode[] {
  return [node, ...node.substates.flatMap(subtreeOf)];
}

export function leavesOf({ state, active }: Position): readonly string[] {
  return active ?? [state];
}

/** The leaves and their ancestors, in the order of the definition. The root is left out. */
export function withAncestors(leaves: readonly StateNode[]): StateNode[] {
  return [...new Set(leaves.flatMap((leaf) => lineOf(leaf).reverse()))].filter(({ parent }) => parent);
}

/** The names of the active states, parents included. Without the machine, or a state of it, less is known. */
export function activeStates(machine: Machine | undefined, position: Position): string[] {
  const leaves = leavesOf(position);
  const known = withAncestors(leaves.flatMap((name) => machine?.states.get(name) ?? []));
  return [...new Set([...known.map(({ name }) => name), position.state, ...leaves])];
}

export function allowedEvents(machine: Machine | undefined, position: Position): string[] {
  return [...new Set(leavesOf(position).flatMap((name) => machine?.states.get(name)?.allowed ?? []))];
}

export function hasEnded(machine: Machine, { state }: Position): boolean {
  const node = machine.states.get(state);
  return node !== undefined && isFinal(node);
}

/** Whether a command, or a row of an active state, takes the event. Guards are not asked. */
export function handles(machine: Machine, position: Position, event: string): boolean {
  const line = leavesOf(position)
    .flatMap((name) => machine.states.get(name) ?? [])
    .flatMap(lineOf);
  return line.some(({ rows }) => rows.has(event)) || machine.commands.has(event);
}

/** An active state that the machine has lost, or has reshaped so that the instance no longer fits it. */
export function lostState(machine: Machine, position: Position): string | undefined {
  const names = leavesOf(position);
  const lost = names.find((name) => machine.states.get(name)?.substates.length !== 0);
  if (lost !== undefined || (!machine.isNested && names.length === 1)) return lost;
  const active = withAncestors(names.map((name) => machine.states.get(name) as StateNode));
  const fits = ({ substates, parallel }: StateNode): boolean =>
    substates.filter((node) => active.includes(node)).length ===
    (parallel ? substates.length : Math.min(substates.length, 1));
  return [machine.root, ...active].every(fits) ? undefined : position.state;
}

/**
 * The state below which a row exits and enters states, as SCXML's transition domain.
 * Undefined for a self-loop, which exits nothing. `leaf` is the active leaf from which the row was found.
 */
export function domainOf(
  { reenter }: Row,
  source: StateNode,
  targets: readonly StateNode[],
  leaf?: StateNode,
): StateNode | undefined {
  if (targets.length === 0) return undefined;
  const holder = commonAncestor(targets);
  if (!reenter && contains(source, holder)) {
    const stays = targets[0] === source || (holder === leaf && regionsOf(leaf, source).length === 0);
    return stays ? undefined : source;
  }
  let domain = source.parent ?? source;
  while (domain.parallel || !contains(domain, holder) || domain === targets[0])
    domain = domain.parent as StateNode;
  return domain;
}

/** Each parallel state above the node, outermost first, followed by the region that the node is in. */
export function regionsOf(node: StateNode, upTo?: StateNode): string[] {
  const { parent, name } = node;
  if (!parent || node === upTo) return [];
  return parent.parallel ? [...regionsOf(parent, upTo), parent.name, name] : regionsOf(parent, upTo);
}

/** Adds to `entered` the states below `node` that are entered on the way to the targets, outermost first. */
export function addEntered(
  machine: Pick<Machine, 'nodes'>,
  node: StateNode,
  targets: readonly StateNode[],
  remembered: Snapshot['remembered'],
  entered: StateNode[] = [],
): StateNode[] {
  if (node.substates.length === 0) return entered;
  const named = (name: string): StateNode => machine.nodes.get(name) as StateNode;
  let inside = targets.filter((target) => target !== node && contains(node, target));
  if (inside.length === 0 && node.initial !== undefined) inside = [named(node.initial)];
  const [first] = inside;
  if (first?.history && first.parent === node) {
    // A new version of the machine may have lost or moved what was remembered.
    const recalled = (
      remembered && Object.hasOwn(remembered, first.name) ? remembered[first.name] : undefined
    )?.map(named);
    const fallback = first.initial ?? node.initial;
    if (recalled?.every((state) => state && state !== node && contains(node, state))) inside = recalled;
    else inside = fallback === undefined ? [] : [named(fallback)];
  }
  for (const substate of node.parallel ? node.substates : [substateAround(node, inside[0] as StateNode)]) {
    entered.push(substate);
    addEntered(machine, substate, inside, remembered, entered);
  }
  return entered;
}

function substateAround(node: StateNode, inner: StateNode): StateNode {
  return inner.parent === node ? inner : substateAround(node, inner.parent as StateNode);
}

/** Its active substate is terminal, or each of its regions is done. */
export function isDone(node: StateNode, leaves: readonly StateNode[]): boolean {
  return node.parallel
    ? node.substates.every((region) => region.terminal || isDone(region, leaves))
    : leaves.some(({ terminal, parent }) => terminal && parent === node);
}
