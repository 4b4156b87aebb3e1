import type { EventDefinition } from './definition.js';
import { type Machine, NO_EVENT, type Row, type StateNode, withAlternatives } from './machine.js';
import type { Snapshot } from './snapshot.js';
import {
  addEntered,
  commonAncestor,
  contains,
  domainOf,
  isDone,
  leavesOf,
  lineOf,
  lostState,
  type Position,
  withAncestors,
} from './tree.js';

// All of a step that depends only on the active states: which rows apply, and what each exits and enters.
// It is the same for every instance, so it is worked out once.

/** Regions multiply, so a machine starts afresh once it has met this many. */
const MOST_KEPT = 2000;

/** A row, as it would be taken from one configuration. */
export interface Move {
  readonly row: Row;
  /** The state whose row it is. */
  readonly source: StateNode;
  /** The active leaf that found it. */
  readonly leaf: StateNode;
  readonly targets: readonly StateNode[];
  /** The active states inside it are left. Undefined for a self-loop. */
  readonly domain: StateNode | undefined;
  /** If the row has a choice of targets, this is the move to the first, and these are the moves to each. */
  readonly options: readonly Move[] | undefined;
  /** Its route when it is taken alone, once that is known. */
  route: Route | undefined;
}

/** What one active leaf can do with an event. */
export interface Candidates {
  readonly leaf: StateNode;
  /** Its own rows, and then each ancestor's, up to the state that defers the event. */
  readonly moves: readonly Move[];
  readonly deferring: StateNode | undefined;
}

export interface Selection {
  /** In the order of their leaves. */
  moves: readonly Move[];
  /** Set if a row was passed over because of its guard. */
  refusal: string | undefined;
  /** The active states that defer the event. */
  deferring: readonly StateNode[];
}

export interface EventRows {
  /** Undefined for an unknown event, and for eventless rows. */
  readonly definition: EventDefinition | undefined;
  /** Of the leaves that have a row for the event, or defer it. */
  readonly candidates: readonly Candidates[];
  readonly hasGuards: boolean;
  /** With no guards it is always the same, so it is kept. */
  selection: Selection | undefined;
}

export interface Route {
  /** In the reverse order of the definition. */
  readonly exited: readonly StateNode[];
  readonly entered: readonly StateNode[];
  readonly enteredNames: readonly string[];
  /** Whether any entered state has timers, and whether any has other work. Most steps can skip both. */
  readonly hasTimers: boolean;
  readonly hasWork: boolean;
  /** The states with an `onDone` that the entries complete, deepest first. */
  readonly completed: readonly StateNode[];
  readonly remembered: Snapshot['remembered'];
  readonly to: Configuration;
}

/** A set of active states. */
export class Configuration {
  /** Empty if the machine has lost one of them. */
  readonly leaves: readonly StateNode[];
  readonly state: string;
  readonly #rows = new Map<string, EventRows>();

  constructor(
    private readonly machine: Machine,
    readonly active: readonly string[],
    storedState: string,
  ) {
    const isLost = lostState(machine, { state: storedState, active }) !== undefined;
    this.leaves = isLost ? [] : active.map((name) => machine.states.get(name) as StateNode);
    this.state = isLost ? storedState : commonAncestor(this.leaves).name;
  }

  rowsFor(event: string): EventRows {
    let rows = this.#rows.get(event);
    if (rows) return rows;
    const candidates = this.leaves
      .map((leaf) => this.search(leaf, event))
      .filter(({ moves, deferring }) => moves.length > 0 || deferring);
    const hasGuards = candidates.some(({ moves }) => moves.some(({ row }) => row.guard));
    rows = { definition: this.machine.events.get(event), candidates, hasGuards, selection: undefined };
    if (rows.definition || event === NO_EVENT) this.#rows.set(event, rows);
    return rows;
  }

  /** For moves that do not conflict. */
  routeOf(moves: readonly Move[], before: Snapshot['remembered']): Route {
    const { machine } = this;
    const alone = moves.length === 1 && machine.nodes.size === machine.states.size ? moves[0] : undefined;
    if (alone?.route) return alone.route;
    const exited = withAncestors(this.leaves)
      .filter((node) => moves.some((move) => leaves(move, node)))
      .reverse();
    const remembered = exited
      .flatMap(({ histories }) => histories)
      .reduce((all, history) => this.remember(all, history), before);
    const entered = moves.flatMap(({ domain, targets }) =>
      domain ? addEntered(machine, domain, targets, remembered) : [],
    );
    const route = {
      ...routeInto(
        machine,
        entered,
        this.leaves.filter((leaf) => !exited.includes(leaf)),
      ),
      exited,
      remembered,
    };
    if (alone) alone.route = route;
    return route;
  }

  private search(leaf: StateNode, event: string): Candidates {
    const line = lineOf(leaf);
    const deferring = line.find(({ defer }) => defer.includes(event));
    const moves = line
      .filter((source) => !deferring || contains(deferring, source))
      .flatMap((source) =>
        withAlternatives(source.rows.get(event)).map((row) => this.moveOf(row, source, leaf)),
      );
    return { leaf, moves, deferring };
  }

  private moveOf(row: Row, source: StateNode, leaf: StateNode): Move {
    const to = (targets: readonly StateNode[], options?: readonly Move[]): Move => {
      return {
        row,
        source,
        leaf,
        targets,
        domain: domainOf(row, source, targets, leaf),
        options,
        route: undefined,
      };
    };
    const targets = row.to.map((name) => this.machine.nodes.get(name) as StateNode);
    return row.isFork || targets.length < 2
      ? to(targets)
      : to(
          targets.slice(0, 1),
          targets.map((target) => to([target])),
        );
  }

  private remember(
    all: Snapshot['remembered'],
    { name, history, parent }: StateNode,
  ): Snapshot['remembered'] {
    const states =
      history === 'deep'
        ? this.leaves.filter((leaf) => contains(parent as StateNode, leaf))
        : withAncestors(this.leaves).filter((node) => node.parent === parent);
    return { ...all, [name]: states.map((state) => state.name) };
  }
}

export function leaves({ domain }: Move, node: StateNode): boolean {
  return domain !== undefined && domain !== node && contains(domain, node);
}

/** The route that enters these states, beside the leaves that stay active. */
export function routeInto(
  machine: Machine,
  entered: readonly StateNode[],
  staying: readonly StateNode[] = [],
): Route {
  const active = [...staying, ...entered.filter(({ substates }) => substates.length === 0)].sort(
    (a, b) => a.order - b.order,
  );
  const completed = new Set<StateNode>();
  for (const end of entered.filter(({ terminal }) => terminal)) {
    for (
      let node = end.parent;
      node && isDone(node, active);
      node = node.parent?.parallel ? node.parent : undefined
    ) {
      completed.delete(node);
      if (node.onDone !== undefined) completed.add(node);
    }
  }
  return {
    exited: [],
    entered,
    enteredNames: Object.freeze(entered.map(({ name }) => name)),
    hasTimers: entered.some(({ timers }) => timers.length > 0),
    hasWork: entered.some(
      ({ target, hook, children, enter, react }) =>
        (target ?? hook ?? children ?? enter ?? react) !== undefined,
    ),
    completed: [...completed],
    remembered: undefined,
    to: configurationAt(machine, { state: '', active: active.map(({ name }) => name) }),
  };
}

/** The configurations that a machine has met, by one leaf after another. */
interface Known {
  configuration: Configuration | undefined;
  readonly next: Map<string, Known>;
}

const known = new WeakMap<StateNode, Known & { size: number }>();

export function configurationAt(machine: Machine, position: Position): Configuration {
  let all = known.get(machine.root);
  if (!all || all.size > MOST_KEPT) {
    all = { configuration: undefined, next: new Map(), size: 0 };
    known.set(machine.root, all);
  }
  let place: Known = all;
  if (position.active) for (const name of position.active) place = after(place, name);
  else place = after(place, position.state);
  if (!place.configuration) all.size++;
  place.configuration ??= new Configuration(machine, Object.freeze([...leavesOf(position)]), position.state);
  return place.configuration;
}

function after({ next }: Known, leaf: string): Known {
  let place = next.get(leaf);
  if (place) return place;
  place = { configuration: undefined, next: new Map() };
  next.set(leaf, place);
  return place;
}
