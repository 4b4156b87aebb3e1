import { toMilliseconds } from '../base/duration.js';
import type { Fault } from '../base/faults.js';
import type {
  EventDefinition,
  EventDefinitions,
  HookDefinition,
  MachineDefinition,
  StateDefinition,
} from './definition.js';
import { DefinitionError } from './definition-error.js';
import { machineFields } from './fields.js';
import type { HookFunction } from './hook.js';
import type { EventNames, InferredDefinition } from './inference.js';
import type { Action, Hook, Machine, Row, StateNode } from './machine.js';
import { checkShape } from './shape.js';
import { buildTable, listOf } from './table.js';
import { definitionFaults } from './validate.js';

/** Checks a definition and builds its table. Throws a `DefinitionError` that lists every fault. */
export function defineMachine<
  State extends string,
  const RowEvents extends readonly unknown[],
  Command extends string = never,
  Data = Record<string, unknown>,
  const Events extends EventDefinitions | undefined = undefined,
>(
  definition: InferredDefinition<Data, State, RowEvents, Command, Events>,
): Machine<State, EventNames<RowEvents, Command, Events>, Data, Events> {
  return buildMachine(definition as unknown as MachineDefinition) as Machine<
    State,
    EventNames<RowEvents, Command, Events>,
    Data,
    Events
  >;
}

/** `defineMachine` for names that are known only at run time. */
export function buildMachine(definition: MachineDefinition): Machine {
  const faults: Fault[] = [];
  checkShape(machineFields.code, definition, faults);
  if (faults.length > 0) throw new DefinitionError(definition?.name, faults);
  const table = buildTable(definition, faults);
  for (const fault of definitionFaults(definition, table)) faults.push(fault);
  if (faults.length > 0) throw new DefinitionError(definition.name, faults);

  const events = collectEvents(definition);
  const { secrets, labels, unique, present, managedBy, unlisted, watchers } = definition;
  return Object.freeze({
    name: definition.name,
    version: definition.version ?? 1,
    description: definition.description,
    initial: definition.initial,
    states: frozenMap(
      Object.entries(definition.states).map(([name, state]) => [
        name,
        buildState(name, state, table.get(name), events),
      ]),
    ),
    events,
    commands: frozenMap(Object.entries(definition.commands ?? {})),
    hooks: frozenMap(Object.entries(definition.hooks ?? {}).map(([name, hook]) => [name, buildHook(hook)])),
    dataSchema: definition.data,
    onCreate: definition.onCreate,
    onDelete: definition.onDelete,
    onUndelivered: definition.onUndelivered as Action | undefined,
    convert: definition.convert,
    options: Object.freeze({ secrets, labels, unique, present, managedBy, unlisted, watchers }),
  });
}

function collectEvents({
  events,
  transitions,
  commands,
}: MachineDefinition): ReadonlyMap<string, EventDefinition> {
  if (events)
    return frozenMap(Object.entries(events).map(([name, event]) => [name, Object.freeze({ ...event })]));
  const names = [...transitions.flatMap(({ event }) => listOf(event)), ...Object.keys(commands ?? {})];
  return frozenMap(names.map((name) => [name, Object.freeze({})]));
}

function buildState(
  name: string,
  state: StateDefinition,
  rows: ReadonlyMap<string, Row> = new Map(),
  events: ReadonlyMap<string, EventDefinition>,
): StateNode {
  return Object.freeze({
    name,
    stable: state.stable ?? false,
    terminal: state.terminal ?? false,
    target: state.target ?? null,
    timeout: state.timeout && Object.freeze({ ...state.timeout, after: toMilliseconds(state.timeout.after) }),
    enter: state.enter,
    exit: state.exit,
    react: state.react,
    hook: state.hook,
    rows: frozenMap(rows),
    allowed: Object.freeze([...rows.keys()].filter((event) => !events.get(event)?.internal)),
  });
}

function buildHook(hook: HookFunction | HookDefinition): Hook {
  const {
    run,
    retry = {},
    timeout = '1m',
    onFailure,
    abortable = false,
    onAnswer,
  }: HookDefinition = typeof hook === 'function' ? { run: hook } : hook;
  return Object.freeze({
    run,
    attempts: retry.attempts ?? 5,
    delay: toMilliseconds(retry.delay ?? '1s'),
    maxDelay: toMilliseconds(retry.maxDelay ?? '1m'),
    timeout: toMilliseconds(timeout),
    onFailure,
    abortable,
    onAnswer: onAnswer as Action | undefined,
  });
}

function frozenMap<Value>(entries: Iterable<readonly [string, Value]>): ReadonlyMap<string, Value> {
  const refuse = {
    value: (): never => {
      throw new TypeError('A machine cannot be changed once it is defined');
    },
  };
  return Object.freeze(
    Object.defineProperties(new Map(entries), { set: refuse, delete: refuse, clear: refuse }),
  );
}
