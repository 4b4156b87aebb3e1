import { type Duration, parseDuration } from '../base/duration.js';
import type { Fault } from '../base/faults.js';
import { quote } from '../base/text.js';
import type { MachineDefinition, StateDefinition } from './definition.js';
import { ANY_STATE, type Row, type StateNode, TIMEOUT, type TimerRule } from './machine.js';
import { listOf } from './statements.js';

/** A node whose table is still being filled in. */
export type OpenNode = { -readonly [Field in keyof StateNode]: StateNode[Field] } & {
  rows: Map<string, Row>;
};

export interface PlacedState<State = StateDefinition> {
  readonly name: string;
  readonly state: State;
  readonly path: Fault['path'];
}

export interface OpenTree {
  readonly root: OpenNode;
  readonly nodes: ReadonlyMap<string, OpenNode>;
}

/** Every state of a definition, at any depth, in its order. */
export function statesIn<State extends { readonly states?: Readonly<Record<string, State>> }>(
  { states = {} }: { readonly states?: Readonly<Record<string, State>> },
  above: Fault['path'] = [],
): PlacedState<State>[] {
  return Object.entries(states).flatMap(([name, state]) => {
    const path = [...above, 'states', name];
    return [{ name, state, path }, ...statesIn(state, path)];
  });
}

/** Links the states into a tree. It takes a definition with faults too, so that all of them can be found. */
export function buildTree({ initial, states }: MachineDefinition, faults: Fault[]): OpenTree {
  const nodes = new Map<string, OpenNode>();
  let order = 0;
  function build(name: string, state: StateDefinition, path: Fault['path'], parent?: OpenNode): OpenNode {
    const node = nodeOf(name, state, order++, parent);
    if (nodes.has(name))
      faults.push({
        path,
        message: `${quote(name)} is the name of another state too, and names are unique across a machine`,
      });
    else if (parent) nodes.set(name, node);
    const inside = Object.entries(state.states ?? {}).map(([inner, each]) =>
      build(inner, each, [...path, 'states', inner], node),
    );
    node.substates = inside.filter(({ history }) => !history);
    node.histories = inside.filter(({ history }) => history);
    node.last = order - 1;
    return node;
  }
  return { root: build(ANY_STATE, { initial, states }, []), nodes };
}

function nodeOf(name: string, state: StateDefinition, order: number, parent: OpenNode | undefined): OpenNode {
  const timers = timersIn(state);
  return {
    name,
    parent,
    order,
    last: order,
    substates: [],
    histories: [],
    initial: state.initial,
    parallel: state.parallel ?? false,
    history: state.history,
    onDone: state.onDone,
    stable: state.stable ?? false,
    terminal: state.terminal ?? false,
    failed: state.failed ?? false,
    target: state.target ?? null,
    timeout: state.timeout && timers[0],
    timers,
    defer: [...listOf(state.defer)],
    children: state.children && { ...state.children },
    enter: state.enter,
    exit: state.exit,
    react: state.react,
    hook: state.hook,
    rows: new Map(),
    allowed: [],
  };
}

function timersIn({ timeout, timers }: StateDefinition): TimerRule[] {
  const ms = (duration: Duration | undefined): number | undefined =>
    duration === undefined ? undefined : parseDuration(duration);
  const named = Object.entries(timers ?? {}).map(([name, { after, every, ...timer }]) => ({
    ...timer,
    name,
    after: ms(after),
    every: ms(every),
  }));
  return timeout ? [{ ...timeout, name: TIMEOUT, after: ms(timeout.after) }, ...named] : named;
}
