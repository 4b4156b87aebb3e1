import { formatDuration, parseDuration } from '../base/duration.js';
import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import type { PlacedState } from './build-tree.js';
import type { MachineDefinition, StateDefinition, Statements } from './definition.js';
import { MAX_DEPTH, SHORTEST_INTERVAL_MS } from './limits.js';
import { ANY_STATE, type StateNode, TIMEOUT } from './machine.js';
import { rowsFor } from './reach.js';
import { listOf, raisesOf } from './statements.js';
import { areConcurrent, contains, lineOf } from './tree.js';
import {
  declares,
  durationFaults,
  hookNameFaults,
  machineNameFault,
  missingDataFaults,
  nameFaults,
} from './value-faults.js';

type Path = Fault['path'];

export interface Context {
  readonly definition: MachineDefinition;
  readonly nodes: ReadonlyMap<string, StateNode>;
  /** The events that any row or command takes. */
  readonly handled: ReadonlySet<string>;
}

export function* stateFaults(context: Context, { name, state, path }: PlacedState): Generator<Fault> {
  const { definition, nodes, handled } = context;
  const node = nodes.get(name) as StateNode;
  // The second state of a name has its fault already, and no node.
  if (node.parent?.name !== (path.at(-3) ?? ANY_STATE)) return;
  yield* nameFaults(path, name);
  yield* hookNameFaults(definition, [...path, 'hook'], state.hook);
  if (state.target !== undefined) {
    const target = nodes.get(state.target);
    if (!target?.stable)
      yield {
        path: [...path, 'target'],
        message: `${quote(state.target)} is not ${target ? 'stable' : 'a state'}`,
      };
  }
  if (state.failed && !(state.terminal && path.length === 2))
    yield { path: [...path, 'failed'], message: 'is only for a terminal state at the top level' };
  if (path.length > 2 * MAX_DEPTH)
    yield { path, message: `states may be nested ${MAX_DEPTH} levels deep, and no more` };
  yield* state.history
    ? historyFaults(context, node, state, path)
    : nestingFaults(context, node, state, path);
  yield* timerFaults(state, path);
  yield* childrenFaults(state, path);
  for (const field of ['enter', 'exit'] as const) {
    const statements = state[field];
    if (typeof statements === 'object') yield* raiseFaults(context, [...path, field], statements);
  }
  for (const event of listOf(state.defer))
    if (!handled.has(event))
      yield { path: [...path, 'defer'], message: `no transition handles ${quote(event)}` };
  for (const [field, event] of eventsSentBy(state))
    yield* sentEventFaults(context, node, [...path, ...field], event);
}

function* nestingFaults(
  { nodes }: Context,
  node: StateNode,
  state: StateDefinition,
  path: Path,
): Generator<Fault> {
  const { initial, parallel, onDone, terminal } = state;
  const at = (field: string, message: string): Fault => ({ path: [...path, field], message });
  if (node.substates.length === 0) {
    if (node.histories.length > 0) yield at('states', 'needs a state that is not a history state');
    for (const field of ['initial', 'parallel', 'onDone'] as const)
      if (state[field]) yield at(field, 'is only for a state that has "states" inside it');
    return;
  }
  if (terminal) yield at('terminal', 'a terminal state cannot have states inside it');
  if (parallel && initial !== undefined)
    yield at('initial', 'a parallel state enters all its regions, so it has no initial one');
  else if (!parallel && initial === undefined)
    yield at('initial', 'is missing: name the state inside it that comes first, or set "parallel"');
  else if (initial !== undefined) yield* innerFaults(nodes, node, [...path, 'initial'], initial);
  const endless = onDone === undefined ? undefined : neverDone(node);
  if (endless)
    yield at(
      'onDone',
      `is never raised, since ${quote(endless.name)} has no terminal state directly inside it`,
    );
}

function neverDone(node: StateNode): StateNode | undefined {
  if (node.parallel) return node.substates.map(neverDone).find(Boolean);
  return node.terminal || node.substates.some(({ terminal }) => terminal) ? undefined : node;
}

function* innerFaults(nodes: Context['nodes'], outer: StateNode, path: Path, name: string): Generator<Fault> {
  const inner = nodes.get(name);
  if (!inner) yield { path, message: `${quote(name)} is not a state` };
  else if (inner === outer || !contains(outer, inner))
    yield { path, message: `${quote(name)} is not inside ${quote(outer.name)}` };
}

function* historyFaults(
  { nodes }: Context,
  { parent }: StateNode,
  state: StateDefinition,
  path: Path,
): Generator<Fault> {
  for (const [field, value] of Object.entries(state))
    if (value !== undefined && field !== 'history' && field !== 'initial')
      yield {
        path: [...path, field],
        message: 'a history state is never active, so it takes only "initial"',
      };
  if (!parent?.parent) {
    yield {
      path: [...path, 'history'],
      message: 'a history state belongs inside the state that it remembers',
    };
    return;
  }
  if (state.initial !== undefined) yield* innerFaults(nodes, parent, [...path, 'initial'], state.initial);
  if (parent.histories.some(({ name }) => name === (state.initial ?? parent.initial)))
    yield {
      path: [...path, 'initial'],
      message: `name the state to go to before ${quote(parent.name)} has a history`,
    };
}

function* timerFaults({ timeout, timers = {} }: StateDefinition, above: Path): Generator<Fault> {
  yield* durationFaults([...above, 'timeout', 'after'], timeout?.after);
  for (const [name, { after, every, at }] of Object.entries(timers)) {
    const path = [...above, 'timers', name];
    yield* nameFaults(path, name);
    if (name === TIMEOUT)
      yield { path, message: `is the name of the state's own "timeout": write it there, or pick another` };
    if ([after, every, at].filter((value) => value !== undefined).length !== 1)
      yield { path, message: 'needs exactly one of "after", "every" and "at"' };
    yield* durationFaults([...path, 'after'], after);
    yield* durationFaults([...path, 'every'], every);
    if (every !== undefined && (parseDuration(every) || Infinity) < SHORTEST_INTERVAL_MS)
      yield { path: [...path, 'every'], message: `must be at least ${formatDuration(SHORTEST_INTERVAL_MS)}` };
  }
}

function* childrenFaults({ children, terminal }: StateDefinition, above: Path): Generator<Fault> {
  if (!children) return;
  const path = [...above, 'children'];
  const badName = machineNameFault(children.machine);
  if (badName) yield { path: [...path, 'machine'], message: badName };
  if (terminal) yield { path, message: 'a terminal state cannot wait for children' };
  if (/^(true|false|yes|no)$/i.test(children.cancel ?? ''))
    yield {
      path: [...path, 'cancel'],
      message: 'must name the event that cancels a child, as in "cancel: abort"',
    };
}

/** The events that a state sends to its own instance, each with its place in the state. */
export function eventsSentBy({
  react,
  timeout,
  timers = {},
  onDone,
  children,
}: StateDefinition): [Path, string][] {
  const sent: [Path, unknown][] = [
    [['react'], react],
    [['timeout', 'event'], timeout?.event],
    ...Object.entries(timers).map(([name, { event }]): [Path, unknown] => [['timers', name, 'event'], event]),
    [['onDone'], onDone],
    ...(['onEach', 'onFailure', 'onDone'] as const).map((field): [Path, unknown] => [
      ['children', field],
      children?.[field],
    ]),
  ];
  return sent.filter((entry): entry is [Path, string] => typeof entry[1] === 'string');
}

function* sentEventFaults(
  { definition, nodes }: Context,
  node: StateNode,
  path: Path,
  event: string,
): Generator<Fault> {
  const rows = rowsFor(node, event);
  const isTakenElsewhere = (): boolean =>
    declares(definition.commands, event) ||
    lineOf(node).some(({ defer }) => defer.includes(event)) ||
    [...nodes.values()].some((other) => other.rows.has(event) && areConcurrent(node, other));
  if (rows.length === 0 && !isTakenElsewhere())
    yield { path, message: `${quote(node.name)} has no transition for ${quote(event)}` };
  else if (rows.some(({ to, isFork, action }) => to.length > 1 && !isFork && !action))
    yield {
      path,
      message: `${quote(event)} has several targets from ${quote(node.name)}, and nobody to pick one here`,
    };
  if (!path.includes('children')) yield* missingDataFaults(definition, path, event);
}

export function* raiseFaults(
  { definition, handled }: Context,
  above: Path,
  statements: Statements,
): Generator<Fault> {
  const path = [...above, 'raise'];
  for (const { event, after } of raisesOf(statements)) {
    if (!handled.has(event)) yield { path, message: `no transition handles ${quote(event)}` };
    yield* durationFaults(path, after);
    yield* missingDataFaults(definition, path, event);
  }
}
