import { toMilliseconds } from '../base/duration.js';
import type { Fault } from '../base/faults.js';
import { mergeAccepted, schemaOf } from './accepts.js';
import { buildTree, type OpenNode } from './build-tree.js';
import { dataSchemaOf } from './data-schema.js';
import type { EventDefinition, EventDefinitions, HookDefinition, MachineDefinition } from './definition.js';
import { DefinitionError } from './definition-error.js';
import { machineFields } from './fields.js';
import type { HookFunction } from './hook.js';
import type { EventNames, InferredDefinition } from './inference.js';
import { type Action, type Hook, type Machine, NO_EVENT } from './machine.js';
import { checkShape } from './shape.js';
import { listOf } from './statements.js';
import { fillTable, missingTargets } from './table.js';
import { lineOf } from './tree.js';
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
  if (faults.length > 0)
    throw new DefinitionError(definition?.name, [...faults, ...missingTargets(definition?.transitions)]);
  const tree = buildTree(definition, faults);
  fillTable(tree, definition.transitions, faults);
  for (const fault of definitionFaults(definition, tree)) faults.push(fault);
  if (faults.length > 0) throw new DefinitionError(definition.name, faults);

  const events = collectEvents(definition);
  const nodes = [tree.root, ...tree.nodes.values()];
  for (const node of nodes) close(node, events);
  const merge: Action = (step) => mergeAccepted(events.get(step.event.name)?.accepts, step);
  const { secrets, labels, unique, present, retention, managedBy, deleteCommand, unlisted, watchers } =
    definition;
  return Object.freeze({
    name: definition.name,
    version: definition.version ?? 1,
    description: definition.description,
    initial: definition.initial,
    root: tree.root,
    states: frozenMap([...tree.nodes].filter(([, { history }]) => !history)),
    nodes: frozenMap(tree.nodes),
    isNested: tree.root.substates.length < tree.nodes.size,
    hasEventlessRows: nodes.some(({ rows }) => rows.has(NO_EVENT)),
    hasExitActions: nodes.some(({ exit }) => exit),
    merge: [...events.values()].some(({ accepts }) => accepts) ? merge : undefined,
    events,
    commands: frozenMap(Object.entries(definition.commands ?? {})),
    hooks: frozenMap(Object.entries(definition.hooks ?? {}).map(([name, hook]) => [name, buildHook(hook)])),
    dataSchema: dataSchemaOf(definition.data),
    onCreate: definition.onCreate,
    onDelete: definition.onDelete,
    onUndelivered: definition.onUndelivered as Action | undefined,
    convert: definition.convert,
    options: Object.freeze({
      secrets,
      labels,
      unique,
      present,
      retention,
      invariants: definition.invariants,
      managedBy,
      deleteCommand,
      unlisted,
      watchers,
    }),
  });
}

function collectEvents({
  events,
  transitions,
  commands,
}: MachineDefinition): ReadonlyMap<string, EventDefinition> {
  if (events)
    return frozenMap(
      Object.entries(events).map(([name, event]) => [
        name,
        Object.freeze({ ...event, data: event.data ?? schemaOf(event.accepts) }),
      ]),
    );
  const names = [...transitions.flatMap(({ event }) => listOf(event)), ...Object.keys(commands ?? {})];
  return frozenMap(names.map((name) => [name, Object.freeze({})]));
}

/** Works out what callers may send in a state, and freezes it. */
function close(node: OpenNode, events: ReadonlyMap<string, EventDefinition>): void {
  const taken = new Set(lineOf(node).flatMap(({ rows, defer }) => [...rows.keys(), ...defer]));
  const allowed = [...taken].filter((event) => event !== NO_EVENT && !events.get(event)?.internal);
  Object.freeze(Object.assign(node, { rows: frozenMap(node.rows), allowed: Object.freeze(allowed) }));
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
    hasOwnAttempts: retry.attempts !== undefined,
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
